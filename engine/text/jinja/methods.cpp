#include "engine/text/jinja/builtins.h"
#include "engine/text/jinja/operators.h"
#include "engine/text/jinja/printing.h"
#include "engine/text/jinja/strings.h"
#include "engine/text/utf8.h"

#include <algorithm>

namespace ty::jinja {
namespace {

constexpr std::size_t notFound = std::string_view::npos;

[[noreturn]] void refuseMethod(const Value& owner, std::string_view name) {
    fail("the method '{}' of {} is not supported", name, owner.typeName());
}

Value strip(Heap& heap, std::string_view text, const Arguments& arguments) {
    const Value characters = arguments.bind({{""}})[0];
    const bool stripsStart = arguments.callee != "rstrip";
    const bool stripsEnd = arguments.callee != "lstrip";
    if (characters.kind == Kind::None) {
        text = stripsStart ? stripStart(text) : text;
        return Value::ofText(stripsEnd ? stripEnd(text) : text);
    }
    const std::string_view unwanted = characters.asText();
    const auto isUnwanted = [&](std::string_view character) {
        heap.countReading(unwanted);
        return findText(unwanted, character) != notFound;
    };
    while (stripsStart && !text.empty() && isUnwanted(text.substr(0, tokenizing::nextBoundary(text, 0))))
        text.remove_prefix(tokenizing::nextBoundary(text, 0));
    while (stripsEnd && !text.empty() &&
           isUnwanted(text.substr(tokenizing::previousBoundary(text, text.size()))))
        text = text.substr(0, tokenizing::previousBoundary(text, text.size()));
    return Value::ofText(text);
}

/// A negative `most` allows any number of cuts.
Values splitAt(Heap& heap, std::string_view text, std::string_view separator, std::int64_t most) {
    if (separator.empty())
        fail("an empty separator is not supported");
    Values parts;
    for (std::size_t at = findText(text, separator); at != notFound && std::ssize(parts) != most;
         at = findText(text, separator)) {
        heap.countSteps();
        requireItemCount(parts.size() + 2);
        parts.push_back(Value::ofText(text.substr(0, at)));
        text.remove_prefix(at + separator.size());
    }
    parts.push_back(Value::ofText(text));
    return parts;
}

Values splitWords(std::string_view text, std::int64_t most) {
    Values parts;
    for (text = stripStart(text); !text.empty(); text = stripStart(text.substr(parts.back().text.size()))) {
        std::size_t end = std::ssize(parts) == most ? text.size() : 0;
        while (end < text.size() && !isSpace(tokenizing::codeAt(text, end)))
            end = tokenizing::nextBoundary(text, end);
        requireItemCount(parts.size() + 1);
        parts.push_back(Value::ofText(text.substr(0, end)));
    }
    return parts;
}

Value joinTexts(Heap& heap, const Values& parts, std::string_view separator) {
    std::string text;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        appendText(text, i == 0 ? "" : separator);
        appendText(text, parts[i].asText());
    }
    return heap.text(std::move(text));
}

Value capitalise(Heap& heap, std::string_view text, std::string_view name) {
    if (tokenizing::countCodes(text) != text.size())
        fail("'capitalize' and 'title' are not supported beyond ASCII");
    std::string changed = changeCase(text, false);
    bool startsWord = true;
    for (char& character : changed) {
        const bool isLetter = character >= 'a' && character <= 'z';
        if (isLetter && startsWord)
            character = static_cast<char>(character - 'a' + 'A');
        startsWord = name == "title" && !isLetter;
    }
    return heap.text(std::move(changed));
}

Value fillFields(Heap& heap, std::string_view format, const Values& values) {
    const Values parts = splitAt(heap, format, "{}", -1);
    if (parts.size() > values.size() + 1)
        fail("'format' lacks an argument");
    std::string text;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (parts[i].text.find_first_of("{}") != notFound)
            fail("'format' with braces other than {{}} is not supported");
        appendText(text, i == 0 ? "" : toText(heap, values[i - 1]));
        appendText(text, parts[i].text);
    }
    return heap.text(std::move(text));
}

Value callTextMethod(Heap& heap, const Value& owner, const Arguments& arguments) {
    const std::string_view name = arguments.callee;
    const std::string_view text = owner.text;
    const auto only = [&] { return arguments.bind({{""}}, 1)[0]; };
    heap.countReading(text);
    if (isOneOf(name, "strip lstrip rstrip"))
        return strip(heap, text, arguments);
    if (name == "startswith" || name == "endswith") {
        const Value affixes = only();
        return Value::ofBool(std::ranges::any_of(
            affixes.kind == Kind::Tuple ? itemsOf(heap, affixes) : Values{affixes}, [&](const Value& affix) {
                heap.countReading(affix.asText());
                return name == "startswith" ? text.starts_with(affix.text) : text.ends_with(affix.text);
            }));
    }
    if (name == "split") {
        const Values values = arguments.bind({{"sep"}, {"maxsplit", Value::ofInteger(-1)}});
        const std::int64_t most = values[1].asInteger();
        return heap.make(Kind::List, values[0].kind == Kind::None
                                         ? splitWords(text, most)
                                         : splitAt(heap, text, values[0].asText(), most));
    }
    if (name == "replace") {
        const Values values = arguments.bind({{""}, {""}, {"", Value::ofInteger(-1)}}, 2);
        return joinTexts(heap, splitAt(heap, text, values[0].asText(), values[2].asInteger()),
                         values[1].asText());
    }
    if (isOneOf(name, "upper lower title capitalize")) {
        arguments.bind({});
        return name == "upper" || name == "lower" ? heap.text(changeCase(text, name == "upper"))
                                                  : capitalise(heap, text, name);
    }
    if (name == "join")
        return joinTexts(heap, itemsOf(heap, only()), text);
    if (name == "count")
        return Value::ofInteger(std::ssize(splitAt(heap, text, only().asText(), -1)) - 1);
    if (name == "find" || name == "index") {
        const std::size_t at = findText(text, only().asText());
        if (at == notFound && name == "index")
            fail("'index' found nothing");
        return Value::ofInteger(at == notFound ? -1 : lengthOf(heap, Value::ofText(text.substr(0, at))));
    }
    if (name == "removeprefix" || name == "removesuffix") {
        const std::string_view affix = only().asText();
        if (name == "removeprefix")
            return Value::ofText(text.substr(text.starts_with(affix) ? affix.size() : 0));
        return Value::ofText(text.substr(0, text.size() - (text.ends_with(affix) ? affix.size() : 0)));
    }
    if (name == "format")
        return fillFields(heap, text, arguments.positional);
    refuseMethod(owner, name);
}

Value callDictMethod(Heap& heap, const Value& owner, const Arguments& arguments) {
    const std::string_view name = arguments.callee;
    if (name == "get") {
        const Values values = arguments.bind({{""}, {""}}, 1);
        return compare(heap, "in", values[0], owner) ? itemOf(heap, owner, values[0]) : values[1];
    }
    if (!isOneOf(name, "items keys values"))
        refuseMethod(owner, name);
    arguments.bind({});
    return heap.make(Kind::View, name == "items"  ? pairsOf(heap, owner)
                                 : name == "keys" ? owner.object->keys
                                                  : owner.object->items);
}

Value searchList(Heap& heap, const Values& items, const Arguments& arguments) {
    const Value wanted = arguments.bind({{""}}, 1)[0];
    const auto matches = [&](const Value& item) { return areEqual(heap, item, wanted); };
    if (arguments.callee == "count")
        return Value::ofInteger(std::ranges::count_if(items, matches));
    const auto found = std::ranges::find_if(items, matches);
    if (found == items.end())
        fail("'index' found nothing");
    return Value::ofInteger(found - items.begin());
}

} // namespace

Value callMethod(Heap& heap, const Value& owner, const Arguments& arguments) {
    const std::string_view name = arguments.callee;
    if (owner.kind == Kind::Text)
        return callTextMethod(heap, owner, arguments);
    if (name == "copy") {
        // No template can change a list or dict, so it is its own copy.
        arguments.bind({});
        return owner;
    }
    if (owner.kind == Kind::Dict)
        return callDictMethod(heap, owner, arguments);
    if (owner.isListOrTuple())
        return searchList(heap, owner.object->items, arguments);
    if (name == "cycle" && !arguments.positional.empty())
        return arguments.positional[owner.object->position % arguments.positional.size()];
    refuseMethod(owner, name);
}

} // namespace ty::jinja
