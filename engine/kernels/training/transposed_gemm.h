#pragma once

#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// result = leftᵀ · right, which is the gradient of a layer's weights. Both have a row for each sample.
struct TransposedGemm {
    Processor processor;
    Size depth = 0; ///< The number of samples.
    Size rows = 0;
    Size columns = 0;

    static constexpr Size chunkDepth = 128;
    static Size scratchSize(int threads) { return threads * chunkDepth * stripWidth; }

    void operator()(Rows<const float> left, Rows<const float> right, Rows<float> result,
                    float* scratch) const;
};

} // namespace ty::kernels
