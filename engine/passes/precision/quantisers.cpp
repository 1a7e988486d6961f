#include "engine/passes/precision/quantisers.h"

#include <cmath>

namespace ty {

std::optional<QuantisationParameters> parametersOf(const Rewriter& rewriter, const Node* node) {
    if (!node || node->gate || !rewriter.isValid(*node))
        return std::nullopt;
    const NodeContext context = rewriter.contextOf(*node);
    ElementType integer = context.element();
    ElementType real = context.outputTypes()[0].element;
    if (context.traits().quantised == QuantisedRole::Quantiser)
        std::swap(integer, real);
    const std::optional<Tensor> scale = rewriter.constantOn(*node, 1);
    const std::optional<Tensor> zero = rewriter.constantOn(*node, 2);
    if (real != ElementType::F32 || !isEightBitInteger(integer) || !scale || scale->element() != real ||
        scale->size() != 1 || !std::isnormal(scale->at(0)) || scale->at(0) < 0 ||
        (node->hasInput(2) && !zero) || context.integer("block_size") != 0)
        return std::nullopt;
    return QuantisationParameters{integer, scale->at(0), zero ? zero->at(0) : 0};
}

} // namespace ty
