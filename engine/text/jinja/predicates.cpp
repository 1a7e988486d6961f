#include "engine/text/jinja/builtins.h"
#include "engine/text/jinja/operators.h"
#include "engine/text/jinja/strings.h"

#include <algorithm>
#include <array>

/// Jinja's tests, which follow `is`.
namespace ty::jinja {
namespace {

template <class... Kinds>
constexpr unsigned maskOf(Kinds... kinds) {
    return (0U | ... | (1U << static_cast<unsigned>(kinds)));
}

struct TypeTest {
    std::string_view name;
    unsigned kinds;
};

// An undefined value has a length and items and can be called, as far as Python can tell.
constexpr unsigned sequenceKinds = maskOf(Kind::Undefined, Kind::Text, Kind::List, Kind::Tuple, Kind::Dict);
constexpr std::array typeTests{
    TypeTest{"defined", ~maskOf(Kind::Undefined)},
    TypeTest{"undefined", maskOf(Kind::Undefined)},
    TypeTest{"none", maskOf(Kind::None)},
    TypeTest{"boolean", maskOf(Kind::Bool)},
    TypeTest{"integer", maskOf(Kind::Integer)},
    TypeTest{"float", maskOf()},
    TypeTest{"number", maskOf(Kind::Bool, Kind::Integer)},
    TypeTest{"string", maskOf(Kind::Text)},
    TypeTest{"mapping", maskOf(Kind::Dict)},
    TypeTest{"sequence", sequenceKinds},
    TypeTest{"iterable", sequenceKinds | maskOf(Kind::View, Kind::Iterator, Kind::Loop)},
    TypeTest{"callable", maskOf(Kind::Undefined, Kind::Loop, Kind::Function, Kind::Method, Kind::Macro)},
};

/// An operator, and then its other names.
constexpr std::array<std::string_view, 7> comparisonTests{
    "== eq equalto", "!= ne", "< lt lessthan", "<= le", "> gt greaterthan", ">= ge", "in"};

std::string_view operatorOfTest(std::string_view name) {
    for (const std::string_view names : comparisonTests) {
        if (isOneOf(name, names))
            return names.substr(0, names.find(' '));
    }
    return "";
}

} // namespace

bool isTest(std::string_view name) {
    return std::ranges::find(typeTests, name, &TypeTest::name) != typeTests.end() ||
           isOneOf(name, "true false odd even divisibleby") || !operatorOfTest(name).empty();
}

bool applyTest(Heap& heap, const Value& subject, const Arguments& arguments) {
    const std::string_view name = arguments.callee;
    if (!isTest(name) || (name == "sequence" && subject.kind == Kind::View))
        fail("the test '{}' is not supported for {}", name, subject.typeName());
    if (const std::string_view symbol = operatorOfTest(name); !symbol.empty())
        return compare(heap, symbol, subject, arguments.bind({{""}}, 1)[0]);
    if (name == "divisibleby")
        return calculate(heap, "%", subject, arguments.bind({{"num"}}, 1)[0]).number == 0;
    arguments.bind({});
    if (name == "odd" || name == "even")
        return (subject.asInteger() % 2 == 0) == (name == "even");
    if (name == "true" || name == "false")
        return subject.kind == Kind::Bool && subject.isTrue() == (name == "true");
    return (std::ranges::find(typeTests, name, &TypeTest::name)->kinds & maskOf(subject.kind)) != 0;
}

} // namespace ty::jinja
