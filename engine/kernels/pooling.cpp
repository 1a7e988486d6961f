#include "engine/kernels/pooling.h"

namespace ty::kernels {

Pooling::Pooling(const Processor& processor, const TapWindow& window, Pool kind)
    : processor_(processor),
      channels_(window.sizes.channels),
      kind_(kind),
      blocks_(window, processor.threads) {}

void Pooling::operator()(const float* input, Rows<float> result, std::span<const PostOp> postOps,
                         float* scratch) const {
    blocks_.fillPadding(kind_ == Pool::Maximum ? -std::numeric_limits<float>::infinity() : 0, scratch);
    forEachTask(blocks_.count(), processor_.threads, [&](Size index, int thread) {
        const TapBlocks::Block block = blocks_.list(index, input, scratch, thread);
        const Rows<float> own = result.from(block.firstResult);
        processor_.table->poolTaps(block.sources, channels_, kind_, own);
        for (const PostOp& postOp : postOps)
            processor_.table->apply(postOp, own.readOnly(), own, block.sources.pixels, channels_);
    });
}

} // namespace ty::kernels
