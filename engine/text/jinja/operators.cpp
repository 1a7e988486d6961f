#include "engine/text/jinja/operators.h"

#include "engine/text/jinja/printing.h"
#include "engine/text/jinja/strings.h"
#include "engine/text/utf8.h"

#include <algorithm>
#include <limits>

namespace ty::jinja {
namespace {

std::int64_t calculateIntegers(std::string_view symbol, std::int64_t a, std::int64_t b) {
    std::int64_t result = 0;
    bool overflows = false;
    if (symbol == "+") {
        overflows = __builtin_add_overflow(a, b, &result);
    } else if (symbol == "-") {
        overflows = __builtin_sub_overflow(a, b, &result);
    } else if (symbol == "*") {
        overflows = __builtin_mul_overflow(a, b, &result);
    } else if (b == 0) {
        fail("division by zero");
    } else if (b == -1) {
        overflows = symbol == "//" && __builtin_mul_overflow(a, b, &result);
    } else {
        // Python rounds down, and C++ towards zero.
        const bool differs = a % b != 0 && (a < 0) != (b < 0);
        result = symbol == "//" ? a / b - int{differs} : a % b + (differs ? b : 0);
    }
    if (overflows)
        fail("an integer of more than 64 bits is not supported");
    return result;
}

Value repeat(Heap& heap, const Value& value, std::int64_t times) {
    // Any larger count breaks the limits too, and this one cannot overflow.
    const std::size_t count = value.isTrue() ? std::clamp<std::int64_t>(times, 0, maxValueBytes + 1) : 0;
    if (value.kind == Kind::Text) {
        const std::size_t size = count * value.text.size();
        requireTextSize(size);
        std::string text(value.text.substr(0, size));
        text.reserve(size);
        while (text.size() < size)
            text.append(text, 0, size - text.size());
        return heap.text(std::move(text));
    }
    requireItemCount(count * value.object->items.size());
    Values items;
    for (std::size_t i = 0; i < count; ++i)
        items.insert(items.end(), value.object->items.begin(), value.object->items.end());
    return heap.make(value.kind, std::move(items));
}

bool isSliceable(const Value& value) { return value.kind == Kind::Text || value.isListOrTuple(); }

bool contains(Heap& heap, const Value& whole, const Value& part) {
    if (whole.kind == Kind::Text) {
        heap.countReading(whole.text);
        return findText(whole.text, part.asText()) != std::string_view::npos;
    }
    if (whole.kind == Kind::Dict && part.object)
        fail("{} as a key is not supported", part.typeName());
    return std::ranges::any_of(itemsOf(heap, whole),
                               [&](const Value& item) { return areEqual(heap, item, part); });
}

Value loopAttribute(Object& loop, std::string_view name) {
    // Looking ahead runs the loop's condition early, so it goes only as far as Jinja's does.
    const auto reaches = [&](std::size_t count) {
        while (loop.items.size() < count && loop.fetchItem && loop.fetchItem()) {}
        return loop.items.size() >= count;
    };
    const auto index = static_cast<std::int64_t>(loop.position);
    if (name == "index" || name == "index0")
        return Value::ofInteger(index + int{name == "index"});
    if (name == "first" || name == "last")
        return Value::ofBool(name == "first" ? index == 0 : !reaches(index + 2));
    if (name == "previtem" && index > 0)
        return loop.items[index - 1];
    if (name == "nextitem" && reaches(index + 2))
        return loop.items[index + 1];
    if (name == "depth" || name == "depth0")
        return Value::ofInteger(int{name == "depth"});
    if (!isOneOf(name, "length revindex revindex0"))
        return Value::undefined(name);
    reaches(std::numeric_limits<std::size_t>::max());
    return Value::ofInteger(std::ssize(loop.items) -
                            (name == "length" ? 0 : index + int{name == "revindex0"}));
}

/// All that Python has, since they count as defined even where we refuse to call them.
std::string_view methodNames(Kind kind) {
    switch (kind) {
    case Kind::Text:
        return "strip split startswith endswith lstrip rstrip replace capitalize casefold center count "
               "encode "
               "expandtabs find format format_map index isalnum isalpha isascii isdecimal isdigit "
               "isidentifier "
               "islower isnumeric isprintable isspace istitle isupper join ljust lower maketrans partition "
               "removeprefix removesuffix rfind rindex rjust rpartition rsplit splitlines swapcase title "
               "translate upper zfill";
    case Kind::List: return "copy count index";
    case Kind::Tuple: return "count index";
    case Kind::Dict: return "copy fromkeys get items keys values";
    case Kind::Loop: return "changed cycle";
    default: return "";
    }
}

} // namespace

Value calculate(Heap& heap, std::string_view symbol, const Value& left, const Value& right) {
    if (symbol == "~" || (symbol == "+" && left.kind == Kind::Text && right.kind == Kind::Text)) {
        const std::string_view first = toText(heap, left);
        const std::string_view second = toText(heap, right);
        std::string text;
        text.reserve(first.size() + second.size());
        text.append(first).append(second);
        return heap.text(std::move(text));
    }
    if (symbol == "%" && left.kind == Kind::Text)
        fail("formatting a string with '%' is not supported");
    left.requireDefined();
    right.requireDefined();
    if (left.isNumber() && right.isNumber())
        return Value::ofInteger(calculateIntegers(symbol, left.number, right.number));
    if (symbol == "+" && left.kind == right.kind && left.isListOrTuple()) {
        Values items = left.object->items;
        items.insert(items.end(), right.object->items.begin(), right.object->items.end());
        return heap.make(left.kind, std::move(items));
    }
    if (symbol == "*" && isSliceable(left) && right.isNumber())
        return repeat(heap, left, right.number);
    if (symbol == "*" && isSliceable(right) && left.isNumber())
        return repeat(heap, right, left.number);
    fail("'{}' is not supported between {} and {}", symbol, left.typeName(), right.typeName());
}

bool compare(Heap& heap, std::string_view symbol, const Value& left, const Value& right) {
    if (symbol == "==" || symbol == "!=")
        return areEqual(heap, left, right) == (symbol == "==");
    if (symbol.ends_with("in"))
        return contains(heap, right, left) == (symbol == "in");
    const bool isStrictly = symbol[0] == '<' ? isLess(heap, left, right) : isLess(heap, right, left);
    return isStrictly || (symbol.ends_with('=') && areEqual(heap, left, right));
}

Value attributeOf(Heap& heap, const Value& owner, std::string_view name) {
    owner.requireDefined();
    if (isOneOf(name, methodNames(owner.kind))) {
        Value method = heap.make(Kind::Method, {owner});
        method.text = name;
        return method;
    }
    if (owner.kind == Kind::Loop)
        return loopAttribute(*owner.object, name);
    if (name.starts_with("__") || owner.kind == Kind::Macro ||
        (owner.kind == Kind::View && isOneOf(name, "start stop step count index mapping isdisjoint")) ||
        (owner.isNumber() && isOneOf(name, "real imag numerator denominator bit_length")))
        fail("the attribute '{}' of {} is not supported", name, owner.typeName());
    // The sandbox hides what would change a dict, and a namespace's private names.
    const bool hasKeys = owner.kind == Kind::Dict ? !isOneOf(name, "clear pop popitem setdefault update")
                                                  : owner.kind == Kind::Namespace && !name.starts_with('_');
    const Value* item = hasKeys ? findItem(heap, owner, Value::ofText(name)) : nullptr;
    return item ? *item : Value::undefined(name);
}

Value itemOf(Heap& heap, const Value& owner, const Value& key) {
    owner.requireDefined();
    if (owner.kind == Kind::Dict) {
        if (const Value* item = findItem(heap, owner, key))
            return *item;
    }
    if (key.kind == Kind::Text)
        return attributeOf(heap, owner, key.text);
    if (owner.kind == Kind::View)
        fail("indexing {} is not supported", owner.typeName());
    if (!key.isNumber() || !isSliceable(owner))
        return {};
    const std::int64_t length = lengthOf(heap, owner);
    const std::int64_t index = key.number < 0 ? key.number + length : key.number;
    if (index < 0 || index >= length)
        return {};
    if (owner.kind == Kind::Text)
        return sliceOf(heap, owner, Value::ofInteger(index), Value::ofInteger(index + 1), Value::none());
    return owner.object->items[index];
}

Value sliceOf(Heap& heap, const Value& owner, const Value& start, const Value& stop, const Value& step) {
    owner.requireDefined();
    if (!isSliceable(owner))
        fail("slicing {} is not supported", owner.typeName());
    const std::int64_t length = lengthOf(heap, owner);
    const std::int64_t stride =
        step.kind == Kind::None ? 1 : std::clamp(step.asInteger(), -length - 1, length + 1);
    if (stride == 0)
        fail("a slice's step is zero");
    const std::int64_t lowest = stride < 0 ? -1 : 0;
    const std::int64_t highest = length + lowest;
    const auto resolve = [&](const Value& bound, std::int64_t fallback) {
        if (bound.kind == Kind::None)
            return fallback;
        return std::clamp(bound.asInteger() + (bound.number < 0 ? length : 0), lowest, highest);
    };
    const std::int64_t first = resolve(start, stride < 0 ? highest : lowest);
    const std::int64_t end = resolve(stop, stride < 0 ? lowest : highest);
    if (owner.kind == Kind::Text && stride == 1) {
        const auto skip = [&](std::size_t offset, std::int64_t count) {
            for (; count > 0; --count)
                offset = tokenizing::nextBoundary(owner.text, offset);
            return offset;
        };
        const std::size_t offset = skip(0, first);
        return Value::ofText(owner.text.substr(offset, skip(offset, end - first) - offset));
    }
    const Values characters = owner.kind == Kind::Text ? itemsOf(heap, owner) : Values();
    Values items;
    std::string text;
    for (std::int64_t i = first; stride < 0 ? i > end : i < end; i += stride) {
        if (owner.kind == Kind::Text)
            text += characters[i].text;
        else
            items.push_back(owner.object->items[i]);
    }
    return owner.kind == Kind::Text ? heap.text(std::move(text)) : heap.make(owner.kind, std::move(items));
}

} // namespace ty::jinja
