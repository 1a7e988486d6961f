#pragma once

#include "engine/ops/common/window.h"

/// What the kinds of convolution share. Their weights are on port 1 unless a port is given.
namespace ty::ops {

/// Checks the weights against the input, and gives the result's type with the input's element.
TensorType convolutionResult(const NodeContext& context, int weightsPort = 1);

/// filters × channels of a group × the kernel's sides, as the node's settings ask.
Extents convolutionWeights(const NodeContext& context);

/// The kernel's sides, as the weights have them.
Extents filterSides(const NodeContext& context);

/// Those of the window, with `filters`, `group` and `bias`.
std::vector<AttributeSpec> convolutionAttributes(const Integers& initialKernel,
                                                 const Integers& initialStrides);

/// Those of the window and `group`, for convolutions that do not make their own weights.
std::vector<AttributeSpec> plainConvolutionAttributes();

double convolutionFlops(const NodeContext& context, int weightsPort = 1);

} // namespace ty::ops
