#pragma once

#include "engine/backends/cpu/onednn/primitive_steps.h"

/// Two kinds of post-op cannot be left to a primitive: a clamp, where oneDNN would turn NaN into a number,
/// and an activation that oneDNN does not know. The step applies them to the primitive's result instead.
namespace ty::cpu::onednn {

/// Empty unless the node is of either kind.
std::optional<kernels::PostOp> trailingPostOpOf(const NodeContext& node);

/// A blocked layout may be padded with zeros, which must stay zero.
bool canApplyTo(const Desc& result, const kernels::PostOp& postOp);

/// For the primitive's first result, which is f32, or for a clamp may be bf16.
FixUp applyingToResult(const Desc& result, const kernels::PostOp& postOp);

} // namespace ty::cpu::onednn
