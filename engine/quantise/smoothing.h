#pragma once

#include "engine/core/tensor.h"

/// In transformers, a few features are far larger than the rest, and leave those few of the 256 steps.
/// Dividing each feature by a factor, and multiplying its weights by the same, evens that out and keeps the
/// product.
namespace ty {

/// Raises each peak to the largest magnitude at its place along the axis.
void widenPeaks(const Tensor& matrix, int axis, std::vector<float>& peaks);

/// From each feature's largest input and weight. Empty if the inputs are even enough as they are.
std::vector<double> smoothingFactors(const std::vector<float>& inputPeaks,
                                     const std::vector<float>& weightPeaks);

Tensor scaledAlong(const Tensor& matrix, int axis, const std::vector<double>& factors);

} // namespace ty
