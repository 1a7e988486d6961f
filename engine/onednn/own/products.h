#pragma once

#include "engine/kernels/product.h"
#include "engine/onednn/own/stages.h"
#include "engine/ops/matrix.h"

namespace ty::onednn {

/// Constant weights, which `layout` reads as the right side of a product.
Address readPackedMatrix(OwnStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape);

/// The step of a linear layer or a 1×1 convolution, whose weights are on port 1 and whose bias is on port 2.
bool addProductStep(Chain chain, const ops::Matrix& weights, const OwnTools& tools);

} // namespace ty::onednn
