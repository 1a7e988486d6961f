// Before: y = Where(mask, 5, x)
// After:  y = MaskedFill(x, Cast(mask)), with the value 5
//
// That has a single operand of floats, so it can be a post-op, as in attention.

#include "engine/passes/passes.h"

namespace ty {

void lowerMaskedFill(Rewriter& rewriter, const Node& node) {
    if (!rewriter.match(node, givesF32("Where")) || !rewriter.isValid(node))
        return;
    const int fillPort = node.wire(2) ? 1 : 2;
    const int valuePort = 3 - fillPort;
    const std::optional<double> fill = rewriter.boundNumber(node, fillPort);
    const NodeContext context = rewriter.contextOf(node);
    if (!fill || !node.wire(valuePort) || context.type(fillPort).rank() > context.type(valuePort).rank())
        return;
    const NodeBuilder builder = rewriter.builderFor(node);
    const Tensor* bound = rewriter.boundTensor(node, 0);
    const Source mask = bound ? Source(builder.constant("mask", bound->convertedTo(ElementType::F32)))
                              : rewriter.oncePer(*node.wire(0), [&] {
                                    return builder.cast("mask", node.source(0), ElementType::F32);
                                });
    rewriter.replace(node, builder.add("filled", own::maskedFill.type, {node.source(valuePort), mask},
                                       {{"value", static_cast<float>(*fill)},
                                        {"inverted", std::int64_t{fillPort == 2 ? 1 : 0}}}));
}

} // namespace ty
