#include "engine/text/jinja/builtins.h"
#include "engine/text/jinja/printing.h"
#include "engine/text/jinja/strings.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <ctime>

namespace ty::jinja {
namespace {

Value makeRange(Heap& heap, const Arguments& arguments) {
    const Values bounds = arguments.bind({{""}, {""}, {"", Value::ofInteger(1)}}, 1);
    const bool hasStart = arguments.positional.size() > 1;
    const std::int64_t stop = bounds[hasStart ? 1 : 0].asInteger();
    const std::int64_t step = bounds[2].asInteger();
    if (step == 0)
        fail("a range's step is zero");
    Values items;
    for (std::int64_t i = hasStart ? bounds[0].asInteger() : 0; step < 0 ? i > stop : i < stop;) {
        requireItemCount(items.size() + 1);
        items.push_back(Value::ofInteger(i));
        if (__builtin_add_overflow(i, step, &i))
            break;
    }
    return heap.make(Kind::View, std::move(items));
}

Value makeMapping(Heap& heap, Kind kind, const Arguments& arguments) {
    const Value mapping = heap.make(kind);
    if (arguments.positional.size() > 1)
        fail("'{}' has too many arguments", arguments.callee);
    for (const Value& source : arguments.positional) {
        for (const Value& pair : pairsOf(heap, source))
            setItem(heap, mapping, pair.object->items[0], pair.object->items[1]);
    }
    for (const auto& [name, value] : arguments.named)
        setItem(heap, mapping, Value::ofText(name), value);
    return mapping;
}

Value formatNow(Heap& heap, std::string_view format) {
    // Python's names of days and months are English, whatever locale the window has set.
    static const locale_t plainLocale = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    localtime_r(&now, &local);
    heap.countSteps(format.size());
    std::string text;
    while (!format.empty()) {
        const std::string field(format.substr(0, format[0] != '%' ? 1 : format.starts_with("%-") ? 3 : 2));
        format.remove_prefix(field.size());
        if (field[0] != '%') {
            text += field;
            continue;
        }
        if (field.size() == 1 ||
            !isOneOf(field.substr(field.size() - 1), "a A b B c d D e F h H I j m M p R S T u w x X y Y %"))
            fail("'strftime_now' has a field that is not supported");
        std::array<char, 64> buffer{};
        appendText(text, {buffer.data(),
                          strftime_l(buffer.data(), buffer.size(), field.c_str(), &local, plainLocale)});
    }
    return heap.text(std::move(text));
}

} // namespace

Values Arguments::bind(std::initializer_list<Parameter> parameters, std::size_t required) const {
    if (positional.size() > parameters.size())
        fail("'{}' with {} arguments is not supported", callee, positional.size());
    Values values = positional;
    std::size_t namedCount = 0;
    while (values.size() < parameters.size()) {
        const Parameter& parameter = parameters.begin()[values.size()];
        const auto found = std::ranges::find(named, parameter.name, &decltype(named)::value_type::first);
        if (found == named.end() && values.size() < required)
            fail("'{}' lacks an argument", callee);
        namedCount += int{found != named.end()};
        values.push_back(found == named.end() ? parameter.fallback : found->second);
    }
    if (namedCount != named.size())
        fail("'{}' has a keyword argument that is not supported", callee);
    return values;
}

bool isFunction(std::string_view name) {
    return isOneOf(name, "range dict namespace raise_exception strftime_now cycler joiner lipsum");
}

Value callFunction(Heap& heap, const Arguments& arguments) {
    const std::string_view name = arguments.callee;
    if (name == "range")
        return makeRange(heap, arguments);
    if (name == "dict" || name == "namespace")
        return makeMapping(heap, name == "dict" ? Kind::Dict : Kind::Namespace, arguments);
    if (name == "strftime_now")
        return formatNow(heap, arguments.bind({{"format"}}, 1)[0].asText());
    if (name == "raise_exception")
        fail("{}", toText(heap, arguments.bind({{"message"}}, 1)[0]));
    fail("the function '{}' is not supported", name);
}

} // namespace ty::jinja
