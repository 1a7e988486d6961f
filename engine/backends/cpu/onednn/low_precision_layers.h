#pragma once

#include "engine/backends/cpu/onednn/primitive_steps.h"

namespace ty::cpu::onednn {

/// Lowers a ConvInteger, a MatMulInteger or a bf16 layer, together with the nodes fused after it. Like
/// Backend::lower, it lowers the whole chain or returns false.
bool lowerLowPrecisionLayer(std::span<const NodeContext> chain, PlanBuilder& builder, PrimitiveSteps& steps);

} // namespace ty::cpu::onednn
