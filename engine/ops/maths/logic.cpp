// Comparisons and logic, which make predicates.

#include "engine/ops/elementwise.h"
#include "engine/ops/families.h"

namespace ty::ops {
namespace {

void requireBool(const NodeContext& context) {
    if (context.element() != ElementType::Bool)
        failAt(0, "{} runs on bool, not {}; put a comparison before it", context.definition().title,
               nameOf(context.element()));
}

template <class Compare>
Operator comparison(Operator definition, const std::string& sign, Compare compare,
                    TypeCheck check = requireNumeric) {
    definition.category = Category::Logic;
    definition.aliases.insert(definition.aliases.end(), {"compare", "predicate"});
    definition.help += " On a single value, it makes a predicate for a Switch.";
    return binary(std::move(definition), sign, check, compare);
}

template <class Combine>
Operator connective(Operator definition, Combine combine) {
    definition.title = definition.type;
    definition.category = Category::Logic;
    const std::string sign = definition.namePrefix;
    return binary(std::move(definition), sign, requireBool,
                  [combine](auto a, auto b) { return combine(a != 0, b != 0); });
}

} // namespace

void addLogic(Registry& registry) {
    registry.add(comparison({.type = "Greater",
                             .title = "Greater",
                             .namePrefix = "greater",
                             .aliases = {"gt", "threshold"},
                             .help = "True where A is greater than B."},
                            ">", std::greater()));
    registry.add(comparison({.type = "GreaterOrEqual",
                             .title = "Greater or equal",
                             .namePrefix = "atleast",
                             .aliases = {"ge"},
                             .help = "True where A is at least B."},
                            "≥", std::greater_equal()));
    registry.add(comparison({.type = "Less",
                             .title = "Less",
                             .namePrefix = "less",
                             .aliases = {"lt"},
                             .help = "True where A is less than B."},
                            "<", std::less()));
    registry.add(comparison({.type = "LessOrEqual",
                             .title = "Less or equal",
                             .namePrefix = "atmost",
                             .aliases = {"le"},
                             .help = "True where A is at most B."},
                            "≤", std::less_equal()));
    registry.add(comparison(
        {.type = "Equal",
         .title = "Equal",
         .namePrefix = "equal",
         .aliases = {"eq", "NotEqual"},
         .help =
             "True where A equals B; strings must match byte for byte. Follow it with Not for the opposite.",
         .kernel =
             [](const NodeContext& context) {
                 return broadcastKernel<std::string_view>(context, std::equal_to());
             }},
        "=", std::equal_to(), [](const NodeContext&) {}));
    registry.add(connective({.type = "And",
                             .namePrefix = "and",
                             .aliases = {"LogicalAnd"},
                             .help = "True where A and B both are."},
                            std::logical_and()));
    registry.add(connective({.type = "Or",
                             .namePrefix = "or",
                             .aliases = {"LogicalOr"},
                             .help = "True where A or B is, or both."},
                            std::logical_or()));
    registry.add(connective({.type = "Xor",
                             .namePrefix = "xor",
                             .aliases = {"LogicalXor"},
                             .help = "True where exactly one of A and B is."},
                            std::not_equal_to()));
    registry.add(unary({.type = "Not",
                        .title = "Not",
                        .namePrefix = "not",
                        .category = Category::Logic,
                        .aliases = {"LogicalNot"},
                        .help = "True where its input is false."},
                       requireBool, [](auto x) { return x == 0; }));
}

} // namespace ty::ops
