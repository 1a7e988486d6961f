#pragma once

#include "engine/ir/channel_links.h"
#include "engine/ops/common/window.h"

/// Helpers that the convolution operators share. The weights are on port 1 unless a port is given.
namespace ty::ops {

/// Checks the weights against the input, and returns the output type, which has the input's element type.
TensorType convolutionResult(const NodeContext& context, int weightsPort = 1);

/// The weight shape that the node's attributes ask for: filters × channels per group × kernel sizes.
Extents convolutionWeights(const NodeContext& context);

/// The kernel's spatial sizes, read from the shape of the weights.
Extents filterSides(const NodeContext& context);

/// The window attributes, plus `group` and those that size the parameters, such as `filters` and `bias`.
std::vector<AttributeSpec> convolutionAttributes(const Integers& initialKernel,
                                                 const Integers& initialStrides);

/// The window attributes and `group`, for convolutions that do not create their own weights.
std::vector<AttributeSpec> plainConvolutionAttributes();

/// The channel rule. Many small groups are removed whole, and a few large ones all lose the same positions.
void linkConvolution(ChannelLinks& links);

double convolutionFlops(const NodeContext& context, int weightsPort = 1);

} // namespace ty::ops
