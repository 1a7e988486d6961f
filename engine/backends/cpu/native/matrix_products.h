#pragma once

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/gemm.h"
#include "engine/ops/common/matrix.h"

namespace ty::cpu::native {

/// Packs constant weights as a Gemm's right-hand matrix and adds them to the step's reads. `layout` gives
/// their strides as that matrix.
Address readPackedMatrix(NativeStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape);

/// Adds the step of a linear layer or a 1×1 convolution, whose weights are on port 1 and bias on port 2.
bool addProductStep(Chain chain, const ops::Matrix& weights, const NativeTools& tools);

} // namespace ty::cpu::native
