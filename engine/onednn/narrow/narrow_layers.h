#pragma once

#include "engine/onednn/primitive_steps.h"

/// Lowers what has bytes or bf16 in it. Like Backend::lower, each takes all that it is given or nothing.
namespace ty::onednn {

/// A ConvInteger or MatMulInteger, or a layer of bf16, with the nodes that finish its sums.
bool lowerNarrowLayer(std::span<const NodeContext> chain, SegmentBuilder& builder, PrimitiveSteps& steps);

/// A node that changes each element's type, in whatever layout its input has.
bool lowerRetyping(const NodeContext& context, SegmentBuilder& builder);

} // namespace ty::onednn
