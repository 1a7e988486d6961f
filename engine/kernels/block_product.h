#pragma once

#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// A matrix of weights as short codes, each of which stands for scale × (code − zero point). Every block
/// along the depth has its own scale and zero point. The arrays go column by column.
struct BlockWeights {
    Size depth = 0;
    Size columns = 0;
    Size blockDepth = 0; ///< A power of two, from 16.
    int bits = 0;        ///< 4 or 8. Of two codes in a byte, the first is the low half.
    const std::uint8_t* codes = nullptr;
    const float* scales = nullptr;
    const float* zeroPoints = nullptr; ///< Null if each is the middle code.

    Size blocks() const { return partsOf(depth, blockDepth); }
    const std::uint8_t* codesOf(Size column) const {
        return codes + column * blocks() * blockDepth * bits / 8;
    }

    /// Writes the `depth` weights of one column.
    void dequantise(Size column, float* weights) const;
};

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
