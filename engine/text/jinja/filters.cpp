#include "engine/core/text.h"
#include "engine/text/jinja/builtins.h"
#include "engine/text/jinja/operators.h"
#include "engine/text/jinja/printing.h"
#include "engine/text/jinja/strings.h"

#include <algorithm>
#include <array>

namespace ty::jinja {
namespace {

Value callOnText(Heap& heap, const Value& subject, std::string_view method, Values values = {}) {
    return callMethod(heap, Value::ofText(toText(heap, subject)), {method, std::move(values)});
}

/// Follows a path such as "function.name". None gives the item itself.
Value followPath(Heap& heap, Value item, const Value& path, const Value& fallback = Value::none()) {
    if (path.kind == Kind::None)
        return item;
    const Values keys = path.kind == Kind::Text
                            ? callOnText(heap, path, "split", {Value::ofText(".")}).object->items
                            : Values{path};
    for (const Value& key : keys) {
        const auto index = key.text.starts_with('-') ? std::nullopt : parseNumber<std::int64_t>(key.text);
        item = itemOf(heap, item, index ? Value::ofInteger(*index) : key);
        if (item.kind == Kind::Undefined && fallback.kind != Kind::None)
            item = fallback;
    }
    return item;
}

Value sortKey(Heap& heap, const Value& item, const Value& path, const Value& isCaseSensitive) {
    const Value key = followPath(heap, item, path);
    return key.kind == Kind::Text && !isCaseSensitive.isTrue() ? callOnText(heap, key, "lower") : key;
}

/// The call of the filter or test that argument `index` names, with the arguments after it.
Arguments innerCall(const Arguments& arguments, std::size_t index) {
    if (index >= arguments.positional.size())
        fail("'{}' lacks an argument", arguments.callee);
    const auto name = arguments.positional.begin() + static_cast<std::ptrdiff_t>(index);
    return {name->asText(), Values(name + 1, arguments.positional.end()), arguments.named};
}

Value filterDefault(Heap&, const Value& subject, const Arguments& arguments) {
    const Values values = arguments.bind({{"default_value", Value::ofText("")}, {"boolean"}});
    return subject.kind == Kind::Undefined || (values[1].isTrue() && !subject.isTrue()) ? values[0] : subject;
}

Value filterPlain(Heap& heap, const Value& subject, const Arguments& arguments) {
    const std::string_view name = arguments.callee;
    arguments.bind({});
    if (name == "length" || name == "count")
        return Value::ofInteger(lengthOf(heap, subject));
    if (name == "string")
        return Value::ofText(toText(heap, subject));
    if (name == "list")
        return heap.make(Kind::List, itemsOf(heap, subject));
    if (name == "items")
        return heap.make(Kind::Iterator, subject.kind == Kind::Undefined ? Values() : pairsOf(heap, subject));
    if (name == "abs")
        return calculate(heap, "*", subject, Value::ofInteger(subject.asInteger() < 0 ? -1 : 1));
    return callOnText(heap, subject, name);
}

/// Unlike the method, this starts a word only after a space, a hyphen or an opening bracket.
Value filterTitle(Heap& heap, const Value& subject, const Arguments& arguments) {
    arguments.bind({});
    std::string text(callOnText(heap, subject, "capitalize").text);
    for (std::size_t i = 1; i < text.size(); ++i) {
        const char before = text[i - 1];
        if (text[i] >= 'a' && text[i] <= 'z' &&
            (isSpace(static_cast<unsigned char>(before)) || isOneOf({&before, 1}, "- ( { [ <")))
            text[i] = static_cast<char>(text[i] - 'a' + 'A');
    }
    return heap.text(std::move(text));
}

Value filterEnd(Heap& heap, const Value& subject, const Arguments& arguments) {
    arguments.bind({});
    const bool isFirst = arguments.callee == "first";
    if (subject.kind == Kind::Text || subject.isListOrTuple())
        return itemOf(heap, subject, Value::ofInteger(isFirst ? 0 : -1));
    if (subject.kind == Kind::Iterator && !isFirst)
        fail("an iterator has no last item");
    const Values items = itemsOf(heap, subject);
    return items.empty() ? Value() : isFirst ? items.front() : items.back();
}

Value filterReverse(Heap& heap, const Value& subject, const Arguments& arguments) {
    arguments.bind({});
    if (subject.kind == Kind::Text)
        return sliceOf(heap, subject, Value::none(), Value::none(), Value::ofInteger(-1));
    Values items = itemsOf(heap, subject);
    std::ranges::reverse(items);
    return heap.make(subject.kind == Kind::Iterator ? Kind::List : Kind::Iterator, std::move(items));
}

Value filterTrim(Heap& heap, const Value& subject, const Arguments& arguments) {
    return callOnText(heap, subject, "strip", arguments.bind({{"chars"}}));
}

Value filterReplace(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Values values = arguments.bind({{"old"}, {"new"}, {"count"}}, 2);
    return callOnText(heap, subject, "replace",
                      {Value::ofText(toText(heap, values[0])), Value::ofText(toText(heap, values[1])),
                       values[2].kind == Kind::None ? Value::ofInteger(-1) : values[2]});
}

Value filterInt(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Value fallback = arguments.bind({{"default", Value::ofInteger(0)}})[0];
    subject.requireDefined();
    if (subject.kind != Kind::Text)
        return subject.isNumber() ? Value::ofInteger(subject.number) : fallback;
    const std::string_view text = callOnText(heap, subject, "strip").text;
    if (const auto number = parseNumber<std::int64_t>(text))
        return Value::ofInteger(*number);
    if (text.find_first_of("0123456789") != std::string_view::npos ||
        lengthOf(heap, Value::ofText(text)) != std::ssize(text))
        fail("'int' of a string that is not a plain integer is not supported");
    return fallback;
}

Value filterJoin(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Values values = arguments.bind({{"d", Value::ofText("")}, {"attribute"}});
    Values items = itemsOf(heap, subject);
    for (Value& item : items)
        item = Value::ofText(toText(heap, followPath(heap, item, values[1])));
    return callOnText(heap, values[0], "join", {heap.make(Kind::List, std::move(items))});
}

Value filterMap(Heap& heap, const Value& subject, const Arguments& arguments) {
    Values items = subject.isTrue() ? itemsOf(heap, subject) : Values();
    for (Value& item : items) {
        heap.countSteps(arguments.positional.size() + arguments.named.size());
        if (arguments.positional.empty()) {
            const Values values = arguments.bind({{"attribute"}, {"default"}}, 1);
            item = followPath(heap, item, values[0], values[1]);
        } else {
            item = applyFilter(heap, item, innerCall(arguments, 0));
        }
    }
    return heap.make(Kind::Iterator, std::move(items));
}

Value filterSelect(Heap& heap, const Value& subject, const Arguments& arguments) {
    const std::size_t testIndex = arguments.callee.ends_with("attr") ? 1 : 0;
    if (arguments.positional.size() < testIndex)
        fail("'{}' lacks an argument", arguments.callee);
    Values kept;
    for (const Value& item : subject.isTrue() ? itemsOf(heap, subject) : Values()) {
        const Value tested = testIndex == 0 ? item : followPath(heap, item, arguments.positional[0]);
        const bool passes = arguments.positional.size() == testIndex
                                ? tested.isTrue()
                                : applyTest(heap, tested, innerCall(arguments, testIndex));
        if (passes == arguments.callee.starts_with("select"))
            kept.push_back(item);
    }
    return heap.make(Kind::Iterator, std::move(kept));
}

Value sortedBy(Heap& heap, Values items, const Value& path, const Value& isCaseSensitive,
               const Value& reverse) {
    std::vector<std::pair<Value, Value>> keyed;
    keyed.reserve(items.size());
    for (const Value& item : items)
        keyed.emplace_back(sortKey(heap, item, path, isCaseSensitive), item);
    const bool isReversed = reverse.asInteger() != 0;
    std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
        return !areEqual(heap, a.first, b.first) && isLess(heap, a.first, b.first) != isReversed;
    });
    std::ranges::transform(keyed, items.begin(), &std::pair<Value, Value>::second);
    return heap.make(Kind::List, std::move(items));
}

Value filterSort(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Values values =
        arguments.bind({{"reverse", Value::ofBool(false)}, {"case_sensitive"}, {"attribute"}});
    heap.countReading(values[2].text);
    if (values[2].text.find(',') != std::string_view::npos)
        fail("'sort' by several attributes is not supported");
    return sortedBy(heap, itemsOf(heap, subject), values[2], values[1], values[0]);
}

Value filterDictSort(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Values values =
        arguments.bind({{"case_sensitive"}, {"by", Value::ofText("key")}, {"reverse", Value::ofBool(false)}});
    if (!isOneOf(values[1].asText(), "key value"))
        fail("'dictsort' sorts by key or by value");
    return sortedBy(heap, pairsOf(heap, subject), Value::ofInteger(int{values[1].text == "value"}), values[0],
                    values[2]);
}

Value filterUnique(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Values values = arguments.bind({{"case_sensitive"}, {"attribute"}});
    const Value seen = heap.make(Kind::Dict);
    for (const Value& item : itemsOf(heap, subject)) {
        const Value key = sortKey(heap, item, values[1], values[0]);
        if (!findItem(heap, seen, key))
            setItem(heap, seen, key, item);
    }
    return heap.make(Kind::Iterator, seen.object->items);
}

Value filterExtreme(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Values values = arguments.bind({{"case_sensitive"}, {"attribute"}});
    const Value sorted = sortedBy(heap, itemsOf(heap, subject), values[1], values[0],
                                  Value::ofBool(arguments.callee == "max"));
    if (sorted.object->items.size() > 1) {
        // Sorting lets equal items through that have no order, which Python's min and max do not.
        const Value key = sortKey(heap, sorted.object->items[0], values[1], values[0]);
        isLess(heap, key, key);
    }
    return itemOf(heap, sorted, Value::ofInteger(0));
}

Value filterJson(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Values values = arguments.bind({{"ensure_ascii"}, {"indent"}, {"separators"}, {"sort_keys"}});
    JsonStyle style{values[0].isTrue(), values[3].isTrue()};
    if (values[1].kind != Kind::None) {
        style.indent =
            (values[1].isNumber() ? calculate(heap, "*", Value::ofText(" "), values[1]) : values[1]).asText();
        style.comma = ",";
    }
    if (values[2].kind != Kind::None) {
        const Values separators = itemsOf(heap, values[2]);
        if (separators.size() != 2)
            fail("'tojson' needs two separators");
        style.comma = separators[0].asText();
        style.colon = separators[1].asText();
    }
    return toJson(heap, subject, style);
}

struct Filter {
    std::string_view names;
    Value (*apply)(Heap&, const Value& subject, const Arguments&);
};

constexpr std::array filters{
    Filter{"length count string list items abs upper lower capitalize", filterPlain},
    Filter{"trim", filterTrim},
    Filter{"default d", filterDefault},
    Filter{"title", filterTitle},
    Filter{"first last", filterEnd},
    Filter{"reverse", filterReverse},
    Filter{"replace", filterReplace},
    Filter{"int", filterInt},
    Filter{"join", filterJoin},
    Filter{"map", filterMap},
    Filter{"select reject selectattr rejectattr", filterSelect},
    Filter{"sort", filterSort},
    Filter{"dictsort", filterDictSort},
    Filter{"unique", filterUnique},
    Filter{"min max", filterExtreme},
    Filter{"tojson", filterJson},
};

const Filter* findFilter(std::string_view name) {
    const auto found =
        std::ranges::find_if(filters, [&](const Filter& filter) { return isOneOf(name, filter.names); });
    return found == filters.end() ? nullptr : &*found;
}

} // namespace

bool isFilter(std::string_view name) { return findFilter(name) != nullptr; }

Value applyFilter(Heap& heap, const Value& subject, const Arguments& arguments) {
    const Descent descent = heap.descend();
    const Filter* filter = findFilter(arguments.callee);
    if (!filter)
        fail("the filter '{}' is not supported", arguments.callee);
    return filter->apply(heap, subject, arguments);
}

} // namespace ty::jinja
