#include "engine/analysis/size_arithmetic.h"

#include "engine/ir/portable_kernel.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

constexpr std::int64_t mostFollowedElements = 2 * maxRank;

bool couldHoldSizes(const TensorType& type) {
    return (type.element == ElementType::I64 || type.element == ElementType::I32 ||
            type.element == ElementType::Bool) &&
           isConcrete(type) && product(type.shape).size() <= mostFollowedElements;
}

/// ONNX rounds an integer quotient towards zero, which is rounding down only if it is not negative.
Dim truncatedQuotient(const Dim& a, const Dim& b) {
    return a.isNeverNegative() && b.isKnown() ? floorDivide(a, b) : Dim();
}

Dim isEqual(const Dim& a, const Dim& b) {
    if (a.isExact() && a == b)
        return 1;
    return (a - b - 1).isNeverNegative() || (b - a - 1).isNeverNegative() ? 0 : Dim();
}

Dim chosen(const Dim& condition, const Dim& a, const Dim& b) {
    return !condition.isKnown() ? Dim() : condition == Dim(0) ? b : a;
}

struct ElementRule {
    OperatorName op;
    int inputs;
    Dim (*apply)(const Shape& operands);
};

constexpr auto elementRules = std::to_array<ElementRule>({
    {"Add", 2, [](const Shape& x) { return x[0] + x[1]; }},
    {"Sub", 2, [](const Shape& x) { return x[0] - x[1]; }},
    {"Mul", 2, [](const Shape& x) { return x[0] * x[1]; }},
    {"Div", 2, [](const Shape& x) { return truncatedQuotient(x[0], x[1]); }},
    {"Mod", 2, [](const Shape& x) { return x[0] - truncatedQuotient(x[0], x[1]) * x[1]; }},
    {"Neg", 1, [](const Shape& x) { return Dim(0) - x[0]; }},
    {"Abs", 1,
     [](const Shape& x) {
         return x[0].number() || x[0].isNeverNegative() ? maximum(x[0], Dim(0) - x[0]) : Dim();
     }},
    {"Min", 2, [](const Shape& x) { return minimum(x[0], x[1]); }},
    {"Max", 2, [](const Shape& x) { return maximum(x[0], x[1]); }},
    {"Equal", 2, [](const Shape& x) { return isEqual(x[0], x[1]); }},
    {"Where", 3, [](const Shape& x) { return chosen(x[0], x[1], x[2]); }},
});

/// Each operand must have one element, or as many as the result.
Shape applyToElements(const ElementRule& rule, const NodeContext& context, std::size_t count) {
    std::vector<Shape> inputs;
    for (int port = 0; port < rule.inputs; ++port) {
        if (!couldHoldSizes(context.type(port)))
            return {};
        if (const std::size_t size = inputs.emplace_back(context.elements(port)).size();
            size != 1 && size != count)
            return {};
    }
    Shape results;
    for (Shape operands(inputs.size()); results.size() < count; results.push_back(rule.apply(operands))) {
        std::ranges::transform(inputs, operands.begin(),
                               [&](const Shape& input) { return input[results.size() % input.size()]; });
    }
    return results;
}

/// Runs the node's own kernel on the positions of its data's elements, to see where each one goes.
Shape moveElements(const NodeContext& context, int dataPorts) {
    const Node& node = context.node();
    Shape sources;
    std::vector<std::optional<ValueFacts>> inputs(node.inputs.size());
    for (int port = 0; port < node.inputCount(); ++port) {
        if (port < dataPorts && couldHoldSizes(context.type(port))) {
            const Tensor positions =
                Tensor::generate(ElementType::I64, context.extents(port),
                                 [&](std::int64_t at) { return std::ssize(sources) + at; });
            inputs[port] = {positions.type(), positions};
            std::ranges::copy(context.elements(port), std::back_inserter(sources));
        } else if (const Tensor* setting = context.constant(port); setting && port >= dataPorts) {
            inputs[port] = {setting->type(), *setting};
        } else if (context.has(port)) {
            return {};
        }
    }
    const Tensor moved = evaluate({node, context.definition(), std::move(inputs)}).front();
    Shape results;
    for (const std::int64_t position : moved.values<std::int64_t>())
        results.push_back(sources.at(position));
    return results;
}

Shape selectedSizes(const NodeContext& context) {
    // The operator's kernel picks the axes, from a shape whose sizes are their own positions.
    const Shape& shape = context.shape(0);
    const auto numbered = [](TensorType type) {
        std::iota(type.shape.begin(), type.shape.end(), 0);
        return type;
    };
    const Tensor axes = evaluate(context.withTypes(numbered)).front();
    Shape sizes;
    for (const std::int64_t axis : axes.values<std::int64_t>())
        sizes.push_back(shape[axis]);
    return sizes;
}

Shape elementsOfResult(const NodeContext& context, const TensorType& result) {
    const Node& node = context.node();
    if (node.is(own::sizes))
        return context.get<Shape>("elements");
    if (node.is("Shape"))
        return selectedSizes(context);
    if (node.is("Size"))
        return {product(context.shape(0))};
    if (!context.has(0) || !couldHoldSizes(context.type(0)) || !context.definition().kernel ||
        context.definition().enterPhase)
        return {};
    const auto count = static_cast<std::size_t>(product(result.shape).size());
    if (node.is("Cast") || node.is("CastLike"))
        return result.element == ElementType::Bool && context.element() != ElementType::Bool
                   ? Shape()
                   : context.elements(0);
    if (node.is("ReduceProd") && count == 1) {
        const Shape factors = context.elements(0);
        return {std::accumulate(factors.begin(), factors.end(), Dim(1), std::multiplies())};
    }
    if (node.is("Concat"))
        return moveElements(context, node.inputCount());
    if (context.traits().onlyMovesData || node.is("Gather"))
        return moveElements(context, 1);
    const auto* rule = std::ranges::find(elementRules, node.operatorName(), &ElementRule::op);
    return rule != elementRules.end() && rule->inputs == node.inputCount()
               ? applyToElements(*rule, context, count)
               : Shape();
}

} // namespace

void followSizeArithmetic(const NodeContext& context, ValueFacts& result) {
    if (!couldHoldSizes(result.type))
        return;
    Shape elements = elementsOfResult(context, result.type);
    Integers numbers;
    for (const Dim& element : elements) {
        if (const std::optional<std::int64_t> number = element.number())
            numbers.push_back(*number);
    }
    if (!elements.empty() && numbers.size() == elements.size()) {
        result.constant = Tensor::fromBytes(ElementType::I64, toExtents(result.type.shape),
                                            std::as_bytes(std::span(numbers)))
                              .convertedTo(result.type.element);
    } else if (std::ranges::any_of(elements, &Dim::isExact)) {
        result.elements = std::move(elements);
    }
}

} // namespace ty
