#pragma once

#include "engine/core/tensor.h"
#include "engine/target/precision.h"

namespace ty::ops {

/// Weights quantised to i8 with a zero point of 0, and one f32 scale for each channel.
struct Int8Weights {
    Tensor bytes;
    Tensor scales;
};

/// Quantises each channel along `axis` so that its largest magnitude maps to `largestStep`. A channel's scale
/// is at least its entry in `leastScales`, if given. The weights must be finite f32.
Int8Weights quantiseWeights(const Tensor& weights, int axis, int largestStep,
                            std::span<const double> leastScales = {});

/// Subtracts the zero points from u8 or i8 weights, and returns the result as i8. `zeros` is null, or holds
/// one zero point or one for each channel along `axis`. Returns nothing if the CPU's int8 instructions cannot
/// multiply the result exactly.
std::optional<Tensor> centredWeights(const Tensor& weights, const Tensor* zeros, int axis,
                                     const PrecisionSupport& support);

Tensor transposedInt8(const Tensor& matrix);

} // namespace ty::ops
