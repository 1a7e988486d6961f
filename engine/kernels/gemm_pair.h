#pragma once

#include "engine/kernels/gemm.h"

namespace ty::kernels {

/// Two products in a row, as in a feed-forward layer. The wide result between them exists only for a block of
/// rows at a time, in the cache.
class GemmPair {
public:
    /// Whether that result would leave the caches, and each thread has rows enough to read all weights for.
    static bool isWorthwhile(int threads, Size rows, Size hidden);

    GemmPair(const Processor& processor, Size rows, const PackedShape& first, const PackedShape& second);

    Size scratchSize() const { return threads_ * blockSize(); }
    void operator()(Rows<const float> left, const PackedLayer& first, const PackedLayer& second,
                    Rows<float> result, float* scratch) const;

private:
    /// The extra vector keeps the rows of a tile from mapping to the same cache set.
    Size hiddenStride() const { return roundedUp(first_.columns(), widestVector) + widestVector; }
    Size blockSize() const { return partsOf(rows_, blocks_) * hiddenStride(); }

    int threads_;
    Size rows_;
    PackedShape first_;
    PackedShape second_;
    Size blocks_;
};

} // namespace ty::kernels
