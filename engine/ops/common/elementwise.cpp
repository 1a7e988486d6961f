#include "engine/ops/common/elementwise.h"

#include "engine/core/literal.h"

namespace ty::ops {

std::function<std::string(const NodeContext&)> operandSummary(std::string sign) {
    return [sign = std::move(sign)](const NodeContext& context) {
        const Tensor* typed = context.node().boundWeight(1) ? context.constant(1) : nullptr;
        if (!typed)
            return std::string();
        return std::format("A {} {}", sign,
                           isShortEnoughToType(*typed) ? formatLiteral(*typed, typed->element())
                                                       : toString(typed->type()));
    };
}

PostOpRule fixedPostOp(const kernels::PostOp& postOp) {
    return [postOp](const NodeContext&, int valuePort) {
        return valuePort == 0 ? std::optional(postOp) : std::nullopt;
    };
}

PostOpRule binaryPostOp(Operation operation, std::optional<Operation> swapped) {
    return [=](const NodeContext& context, int valuePort) -> std::optional<kernels::PostOp> {
        if (context.node().inputCount() != 2)
            return std::nullopt;
        return kernels::PostOp{valuePort == 0 ? operation : swapped.value_or(operation)};
    };
}

Operator broadcasting(Operator definition, const std::string& sign, TypeCheck check,
                      std::optional<ElementType> result) {
    definition.inputs = {{"A"}, {"B", PortKind::Operand}};
    definition.infer = [check, result](const NodeContext& context) {
        if (context.element() != ElementType::String)
            check(context);
        requireOneElementType(context);
        return Types{{result.value_or(context.element()), broadcast(context.shape(0), context.shape(1))}};
    };
    definition.flops = oneFlopEach;
    definition.summary = operandSummary(sign);
    definition.traits.isElementwise = true;
    definition.stepKind = "binary";
    return definition;
}

} // namespace ty::ops
