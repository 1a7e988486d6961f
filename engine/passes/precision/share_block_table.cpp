// Before: e = (Cast(Gather(codes, ids)) − 128) × Unsqueeze(Gather(scales, ids))
//         y = MatMulNBits(h, codes, scales)
// After:  e = BlockRows(ids, codes, scales), and y is the same
//
// The look-up can then read the head's packed weights, so the largest matrix is in memory only once.

#include "engine/ops/common/decoder_layers.h"
#include "engine/passes/passes.h"

namespace ty {

void shareBlockTable(Rewriter& rewriter, const Node& node) {
    using namespace ops::block_product;
    const Node* centred =
        rewriter.match(node, givesF32("Mul")) ? rewriter.producerOf(node, 0, "Sub") : nullptr;
    const Node* floats = centred && rewriter.boundNumber(*centred, 1) == 128
                             ? rewriter.producerOf(*centred, 0, "Cast")
                             : nullptr;
    const Node* codes = floats ? rewriter.producerOf(*floats, 0, "Gather") : nullptr;
    const Node* spread = codes ? rewriter.producerOf(node, 1, "Unsqueeze") : nullptr;
    const Node* scales = spread && rewriter.boundNumber(*spread, 1) == -1
                             ? rewriter.producerOf(*spread, 0, "Gather")
                             : nullptr;
    if (!scales || !codes->boundWeight(0) || !scales->boundWeight(0) ||
        codes->source(1) != scales->source(1) || !codes->attributes.empty() || !scales->attributes.empty())
        return;
    const std::set absorbed{centred->id, floats->id, codes->id, spread->id, scales->id};
    for (const Node* head : rewriter.original().nodesOf(name)) {
        if (head->source(Codes) != codes->source(0) || head->source(Scales) != scales->source(0) ||
            head->hasInput(ZeroPoints) || head->parent != topLevel)
            continue;
        const NodeContext context = rewriter.contextOf(*head);
        const kernels::BlockWeights sizes = sizesOf(context);
        if (context.integer("accuracy_level") != allowsBytes || sizes.bits != 8 ||
            sizes.depth % sizes.blockDepth != 0 ||
            context.extents(Codes) != Extents{sizes.columns, sizes.blocks(), sizes.blockDepth} ||
            context.extents(Scales) != Extents{sizes.columns, sizes.blocks()} ||
            !rewriter.canAbsorb(node, absorbed))
            continue;
        rewriter.replace(node,
                         rewriter.builderFor(node).add(
                             "rows", own::blockRows.type,
                             {rewriter.currentInput(*codes, 1), codes->source(0), scales->source(0)},
                             head->attributes),
                         absorbed);
        return;
    }
}

} // namespace ty
