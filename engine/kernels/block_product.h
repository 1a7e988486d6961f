#pragma once

#include "engine/kernels/block_weights.h"
#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// A matrix times block-quantised weights. The matrix is rounded to bytes, a group at a time.
class BlockProduct {
public:
    /// It reads only the sizes of `weights`.
    BlockProduct(const Processor& processor, bool usesVnni, Size rows, const BlockWeights& weights,
                 bool hasOffsets);

    /// Floats, so that scratch and packed memory are counted as for the other kernels.
    Size scratchSize() const;

    /// The smallest layout that holds these weights exactly. Packed weights start with theirs.
    BlockLayout layoutFor(const BlockWeights& weights) const;
    Size packedSize(const BlockLayout& layout) const;
    void pack(const BlockWeights& weights, const BlockLayout& layout, float* packed) const;

    void operator()(Rows<const float> left, const float* packed, Rows<float> result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    Size strips() const { return partsOf(columns_, blockStripWidth); }

    Processor processor_;
    bool usesVnni_;
    Size rows_;
    Size depth_;
    Size columns_;
    BlockLayout layout_;
};

/// Writes one column of what a BlockProduct has packed. It must have no offsets, and fill its groups.
void unpackColumn(const float* packed, Size column, float* weights);

} // namespace ty::kernels
