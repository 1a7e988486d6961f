#pragma once

#include "engine/kernels/parts.h"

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

} // namespace ty::kernels
