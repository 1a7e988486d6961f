#pragma once

#include "engine/passes/precision/block_layers.h"

namespace ty {

inline constexpr std::int64_t quantisedBlockLength = 32;

struct RoundedMatrix {
    BlockMatrix matrix;
    double error = 0; ///< The root mean square of the changes, divided by that of the values.
};

/// Rounds each row of an f32 matrix to codes of 4 or 8 bits, whose middle one stands for zero. Throws Error
/// for a value that is not finite.
RoundedMatrix roundedToBlocks(const Tensor& rows, int bits);

} // namespace ty
