#pragma once

#include "engine/backends/cpu/onednn/primitive_steps.h"

namespace ty::cpu::onednn {

/// A ConvInteger or MatMulInteger, or a layer of bf16, with the nodes that finish its sums. Like
/// Backend::lower, it takes the whole chain or nothing.
bool lowerLowPrecisionLayer(std::span<const NodeContext> chain, SegmentBuilder& builder,
                            PrimitiveSteps& steps);

} // namespace ty::cpu::onednn
