#include "engine/ops/elementwise.h"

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
    definition.stepKind = "binary";
    return definition;
}

} // namespace ty::ops
