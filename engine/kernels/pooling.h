#pragma once

#include "engine/kernels/tap_blocks.h"

namespace ty::kernels {

/// Max or average pooling, with the channels last.
class Pooling {
public:
    Pooling(const Processor& processor, const TapWindow& window, Pool kind);

    Size scratchSize() const { return blocks_.scratchSize(); }
    /// The post-ops have no operands.
    void operator()(const float* input, Rows<float> result, std::span<const PostOp> postOps,
                    float* scratch) const;

private:
    Processor processor_;
    Size channels_;
    Pool kind_;
    TapBlocks blocks_;
};

} // namespace ty::kernels
