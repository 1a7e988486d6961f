#pragma once

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/gemm.h"
#include "engine/ops/common/matrix.h"

namespace ty::cpu::native {

/// Packs constant weights as a Gemm's right-hand matrix and adds them to the step's reads. `layout` gives
/// their strides as that matrix.
Address readPackedMatrix(NativeStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape);

/// The right-hand matrix of a linear layer or a 1×1 convolution, if its weights are constant and its bias is
/// plain.
std::optional<ops::Matrix> weightsOfProduct(const NodeContext& node);

} // namespace ty::cpu::native
