#pragma once

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/gemm.h"
#include "engine/ops/common/matrix.h"

namespace ty::cpu::native {

/// Constant weights, which `layout` reads as the right side of a product.
Address readPackedMatrix(NativeStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape);

/// The step of a linear layer or a 1×1 convolution, whose weights are on port 1 and whose bias is on port 2.
bool addProductStep(Chain chain, const ops::Matrix& weights, const NativeTools& tools);

} // namespace ty::cpu::native
