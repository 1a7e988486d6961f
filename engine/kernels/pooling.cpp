#include "engine/kernels/pooling.h"

namespace ty::kernels {

Pooling::Pooling(const Processor& processor, const TapWindow& window, Pool kind)
    : processor_(processor),
      channels_(window.sizes.channels),
      kind_(kind),
      blocks_(window, processor.threads) {}

void Pooling::operator()(const float* input, float* result, float* scratch) const {
    blocks_.fillPadding(kind_ == Pool::Maximum ? -std::numeric_limits<float>::infinity() : 0, scratch);
    forEachTask(blocks_.count(), processor_.threads, [&](Size index, int thread) {
        const TapBlocks::Block block = blocks_.list(index, input, scratch, thread);
        processor_.table->poolTaps(block.sources, channels_, kind_, result + block.firstResult * channels_);
    });
}

} // namespace ty::kernels
