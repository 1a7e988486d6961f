#include "engine/text/jinja/value.h"

#include "engine/text/utf8.h"

#include <algorithm>
#include <array>

namespace ty::jinja {

bool Value::isTrue() const {
    switch (kind) {
    case Kind::Undefined:
    case Kind::None: return false;
    case Kind::Bool:
    case Kind::Integer: return number != 0;
    case Kind::Text: return !text.empty();
    case Kind::List:
    case Kind::Tuple:
    case Kind::View:
    case Kind::Dict: return !object->items.empty();
    default: return true;
    }
}

std::string_view Value::typeName() const {
    static constexpr std::array names{"an undefined value", "none",     "a boolean",   "an integer",
                                      "a string",           "a list",   "a tuple",     "a range or view",
                                      "an iterator",        "a dict",   "a namespace", "a loop",
                                      "a function",         "a method", "a macro"};
    return names[static_cast<std::size_t>(kind)];
}

std::int64_t Value::asInteger() const {
    requireDefined();
    if (!isNumber())
        fail("expected an integer, got {}", typeName());
    return number;
}

std::string_view Value::asText() const {
    requireDefined();
    if (kind != Kind::Text)
        fail("expected a string, got {}", typeName());
    return text;
}

void Value::requireDefined() const {
    if (kind != Kind::Undefined)
        return;
    if (text.empty() || text.size() > maxNameBytes)
        fail("a value is undefined");
    fail("'{}' is undefined", text);
}

Value Heap::text(std::string content) {
    requireTextSize(content.size());
    countBytes(sizeof(std::string) + content.capacity());
    return Value::ofText(texts_.emplace_back(std::move(content)));
}

Value Heap::make(Kind kind, Values items) {
    requireItemCount(items.size());
    countBytes(sizeof(Object) + items.capacity() * sizeof(Value));
    return {kind, 0, "", &objects_.emplace_back(Object{std::move(items)})};
}

void Heap::countSteps(std::size_t steps) {
    if (steps > maxRenderSteps - steps_)
        fail("the template takes more than {} steps", maxRenderSteps);
    steps_ += steps;
}

void Heap::countBytes(std::size_t bytes) {
    if (bytes > maxMadeBytes - bytes_)
        fail("the template makes more than {} bytes in all", maxMadeBytes);
    bytes_ += bytes;
}

Descent Heap::descend() {
    countSteps();
    return {depth_, maxDepth};
}

void requireTextSize(std::size_t bytes) {
    if (bytes > maxValueBytes)
        fail("a text is longer than {} bytes", maxValueBytes);
}

void requireItemCount(std::size_t count) {
    if (count > maxItems)
        fail("a list has more than {} items", maxItems);
}

void appendText(std::string& text, std::string_view more) {
    requireTextSize(text.size() + more.size());
    text += more;
}

bool areEqual(Heap& heap, const Value& left, const Value& right) {
    const Descent descent = heap.descend();
    if (left.isNumber() && right.isNumber())
        return left.number == right.number;
    if (left.kind != right.kind)
        return false;
    switch (left.kind) {
    case Kind::Undefined: return true;
    case Kind::Text:
    case Kind::Function:
        heap.countReading(left.text.substr(0, right.text.size()));
        return left.text == right.text;
    case Kind::List:
    case Kind::Tuple:
        return std::ranges::equal(left.object->items, right.object->items,
                                  [&](const Value& a, const Value& b) { return areEqual(heap, a, b); });
    case Kind::Dict:
        for (std::size_t i = 0; i < left.object->keys.size(); ++i) {
            const Value* other = findItem(heap, right, left.object->keys[i]);
            if (!other || !areEqual(heap, left.object->items[i], *other))
                return false;
        }
        return left.object->keys.size() == right.object->keys.size();
    case Kind::View:
    case Kind::Method: fail("comparing {} is not supported", left.typeName());
    default: return left.object == right.object && left.number == right.number;
    }
}

bool isLess(Heap& heap, const Value& left, const Value& right) {
    const Descent descent = heap.descend();
    if (left.isNumber() && right.isNumber())
        return left.number < right.number;
    if (left.kind == Kind::Text && right.kind == Kind::Text) {
        heap.countReading(left.text);
        return left.text < right.text;
    }
    if (left.kind != right.kind || !left.isListOrTuple())
        fail("{} and {} have no order", left.typeName(), right.typeName());
    const Values& a = left.object->items;
    const Values& b = right.object->items;
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
        if (!areEqual(heap, a[i], b[i]))
            return isLess(heap, a[i], b[i]);
    }
    return a.size() < b.size();
}

Value* findItem(Heap& heap, const Value& owner, const Value& key) {
    for (std::size_t i = 0; i < owner.object->keys.size(); ++i) {
        if (areEqual(heap, owner.object->keys[i], key))
            return &owner.object->items[i];
    }
    return nullptr;
}

void setItem(Heap& heap, const Value& owner, const Value& key, const Value& item) {
    if (key.object)
        fail("{} as a key is not supported", key.typeName());
    if (Value* found = findItem(heap, owner, key)) {
        *found = item;
        return;
    }
    heap.countBytes(2 * sizeof(Value));
    owner.object->keys.push_back(key);
    owner.object->items.push_back(item);
}

Values itemsOf(Heap& heap, const Value& value) {
    Values items;
    switch (value.kind) {
    case Kind::Undefined: break;
    case Kind::Text:
        for (std::string_view rest = value.text; !rest.empty();
             rest.remove_prefix(items.back().text.size())) {
            requireItemCount(items.size() + 1);
            items.push_back(Value::ofText(rest.substr(0, tokenizing::nextBoundary(rest, 0))));
        }
        break;
    case Kind::Iterator:
        // Python would give what the first use left, which depends on its lazy evaluation.
        if (std::exchange(value.object->position, 1) != 0)
            fail("using an iterator twice is not supported");
        [[fallthrough]];
    case Kind::List:
    case Kind::Tuple:
    case Kind::View: items = value.object->items; break;
    case Kind::Dict: items = value.object->keys; break;
    default: fail("cannot iterate over {}", value.typeName());
    }
    heap.countSteps(items.size());
    return items;
}

Values pairsOf(Heap& heap, const Value& dict) {
    if (dict.kind != Kind::Dict)
        fail("expected a dict, got {}", dict.typeName());
    Values pairs;
    for (std::size_t i = 0; i < dict.object->keys.size(); ++i)
        pairs.push_back(heap.make(Kind::Tuple, {dict.object->keys[i], dict.object->items[i]}));
    return pairs;
}

std::int64_t lengthOf(Heap& heap, const Value& value) {
    if (value.kind == Kind::Undefined)
        return 0;
    if (value.kind == Kind::Text) {
        heap.countReading(value.text);
        return static_cast<std::int64_t>(tokenizing::countCodes(value.text));
    }
    if (!value.isListOrTuple() && value.kind != Kind::View && value.kind != Kind::Dict)
        fail("{} has no length", value.typeName());
    return std::ssize(value.object->items);
}

} // namespace ty::jinja
