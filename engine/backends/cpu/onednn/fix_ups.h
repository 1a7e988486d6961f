#pragma once

#include "engine/backends/cpu/onednn/primitive_steps.h"

/// Two kinds of post-op cannot be left to a primitive: a clamp, where oneDNN would turn NaN into a number,
/// and an activation that oneDNN does not know. The step applies them to the primitive's result instead.
namespace ty::cpu::onednn {

/// The node's post-op, if it is one of those two kinds.
std::optional<kernels::PostOp> trailingPostOpOf(const NodeContext& node);

/// Whether the post-op may be applied to the whole buffer. A blocked layout's zero padding must stay zero.
bool canApplyTo(const Desc& result, const kernels::PostOp& postOp);

/// A fix-up that applies the post-op to the primitive's first result. The result must be f32, or for a clamp
/// may be bf16.
FixUp applyingToResult(const Desc& result, const kernels::PostOp& postOp);

} // namespace ty::cpu::onednn
