#pragma once

#include "engine/core/tensor.h"
#include "engine/target/precision.h"

namespace ty::ops {

/// Weights as i8 with a zero of 0, and the f32 scale of each place along one axis.
struct ByteWeights {
    Tensor bytes;
    Tensor scales;
};

/// Each channel's largest magnitude becomes `largestStep`, unless its entry in `leastScales` is coarser. The
/// weights must be finite f32.
ByteWeights quantiseWeights(const Tensor& weights, int axis, int largestStep,
                            std::span<const double> leastScales = {});

/// u8 or i8 weights less their zeros, of which there are none, one, or one for each place along the axis.
/// Empty unless the processor multiplies the result exactly.
std::optional<Tensor> centredWeights(const Tensor& weights, const Tensor* zeros, int axis,
                                     const PrecisionSupport& support);

Tensor transposedBytes(const Tensor& matrix);

} // namespace ty::ops
