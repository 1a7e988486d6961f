#pragma once

#include "engine/core/tensor.h"

#include <Eigen/Dense>

/// The dense algebra of pruning. Eigen is built for any x86-64, so the large products go to the back end.
namespace ty {

using FloatMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// `left` × `right`
FloatMatrix productOf(const FloatMatrix& left, const FloatMatrix& right);

/// Adds `scale` × `left`ᵀ × `right`.
void addTransposedProduct(FloatMatrix& result, float scale, const FloatMatrix& left,
                          const FloatMatrix& right);

/// A row for each position along the axis, with all the tensor's other elements in their order.
FloatMatrix unfolded(const Tensor& tensor, int axis);

/// The inverse of unfolded(). The result is like `model`, apart from the length of the axis.
Tensor folded(const FloatMatrix& rows, const Tensor& model, int axis);

} // namespace ty
