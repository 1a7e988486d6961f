#pragma once

#include "engine/core/tensor.h"

/// Activation smoothing, as in SmoothQuant. In transformers, a few features are far larger than the rest,
/// which are left with few of the 256 levels. Dividing each feature by a factor, and multiplying its weights
/// by the same factor, evens out the ranges without changing the product.
namespace ty {

/// Raises each peak to the largest magnitude that the matrix has at that index of the axis.
void widenPeaks(const Tensor& matrix, int axis, std::vector<float>& peaks);

/// Computes each feature's factor from its largest input and weight. Empty if the inputs need no smoothing.
std::vector<double> smoothingFactors(const std::vector<float>& inputPeaks,
                                     const std::vector<float>& weightPeaks);

Tensor scaledAlong(const Tensor& matrix, int axis, const std::vector<double>& factors);

} // namespace ty
