// Comparisons and logic, which make predicates.

#include "engine/ops/common/elementwise.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

void requireBool(const NodeContext& context) {
    if (context.element() != ElementType::Bool)
        failAt(0, "{} runs on bool, not {}; put a comparison before it", context.definition().title,
               nameOf(context.element()));
}

/// As broadcastKernel(), with loops that vectorise. Masks are large, and no back end makes them.
template <class T, class Compare>
Kernel comparisonKernel(const NodeContext& context, Compare compare) {
    return [compare, walk = broadcastWalk(context)](const KernelBuffers& buffers) {
        const std::int64_t length = walk.rowLength();
        bool* result = buffers.out<bool>();
        const auto fillRow = [&](const auto valueAt) {
            bool* const row = std::exchange(result, result + length);
            const std::int64_t count = length;
#pragma omp simd
            for (std::int64_t at = 0; at < count; ++at)
                row[at] = valueAt(at);
        };
        walk.runRows([&](const auto& start) {
            const T* a = buffers.in<T>(0) + start[0];
            const T* b = buffers.in<T>(1) + start[1];
            if (length > 0 && walk.stridesInRow()[0] == 0)
                fillRow([=, first = *a](std::int64_t at) { return compare(first, b[at]); });
            else if (length > 0 && walk.stridesInRow()[1] == 0)
                fillRow([=, second = *b](std::int64_t at) { return compare(a[at], second); });
            else
                fillRow([=](std::int64_t at) { return compare(a[at], b[at]); });
        });
    };
}

template <class Compare>
Operator binaryTest(Operator definition, const std::string& sign, TypeCheck check, Compare compare) {
    const auto kernelOf = [compare]<class T>(T, const NodeContext& context) {
        return comparisonKernel<T>(context, compare);
    };
    return binaryWithKernel(std::move(definition), sign, check, kernelOf, ElementType::Bool);
}

template <class Compare>
Operator comparison(Operator definition, const std::string& sign, Compare compare,
                    TypeCheck check = requireNumeric) {
    definition.category = Category::Logic;
    definition.aliases.insert(definition.aliases.end(), {"compare", "predicate"});
    definition.help += " On a single value, it makes a predicate for a Switch.";
    return binaryTest(std::move(definition), sign, check, compare);
}

template <class Combine>
Operator connective(Operator definition, Combine combine) {
    definition.title = definition.type;
    definition.category = Category::Logic;
    const std::string sign = definition.namePrefix;
    return binaryTest(std::move(definition), sign, requireBool,
                      [combine](auto a, auto b) { return combine(a != 0, b != 0); });
}

/// Completes an operator that tests each float and gives a bool. `testOf(context)` returns the test.
template <class MakeTest>
Operator floatTest(Operator definition, MakeTest testOf) {
    definition.category = Category::Logic;
    definition.inputs = {{"X"}};
    definition.takes = {.halves = true, .lowBit = true};
    definition.infer = [](const NodeContext& context) {
        if (!isLowBitFloat(context.element()))
            requireFloat(context);
        return Types{{ElementType::Bool, context.shape(0)}};
    };
    definition.kernel = [testOf](const NodeContext& context) -> Kernel {
        return [test = testOf(context), element = context.element(),
                count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
            for (std::int64_t at = 0; at < count; ++at)
                buffers.out<bool>()[at] =
                    test(element == ElementType::F32 ? buffers.in<float>(0)[at]
                                                     : loadElement(element, buffers.inputs[0], at));
        };
    };
    definition.traits.isElementwise = true;
    definition.stepKind = "eltwise";
    return definition;
}

void addFloatTests(Registry& registry) {
    registry.add(floatTest({.type = "IsNaN",
                            .title = "Is NaN",
                            .namePrefix = "isnan",
                            .help = "True where a value is not a number."},
                           [](const NodeContext&) { return [](double x) { return std::isnan(x); }; }));
    registry.add(floatTest(
        {.type = "IsInf",
         .title = "Is infinite",
         .namePrefix = "isinf",
         .help = "True where a value is infinite.",
         .attributes = {flagAttribute("detect_negative", "Negative", true, "Negative infinity counts."),
                        flagAttribute("detect_positive", "Positive", true, "Positive infinity counts.")}},
        [](const NodeContext& context) {
            return [below = context.flag("detect_negative"), above = context.flag("detect_positive")](
                       double x) { return std::isinf(x) && (x < 0 ? below : above); };
        }));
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
         .traits = {.isShapeArithmetic = true},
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
    addFloatTests(registry);
}

} // namespace ty::ops
