#pragma once

#include "engine/backends/cpu/onednn/lowerings.h"
#include "engine/backends/cpu/onednn/primitive_steps.h"
#include "engine/kernels/dense_loops.h"

/// Several of oneDNN's kernels turn NaN into a number, which would make a broken model look sound. The step
/// that holds such a primitive ends with a fix-up of ours.
namespace ty::cpu::onednn {

/// Whether oneDNN's form of this function does so.
bool dropsNan(const Eltwise& function);

/// Whether the primitive for this node can lose a NaN in its first input.
bool primitiveDropsNan(const NodeContext& node);

/// Computes such a node again on its portable kernel, in the rare runs where the primitive may be wrong.
FixUp recomputingIfNotFinite(const NodeContext& node, const Desc& input, const Desc& result);

} // namespace ty::cpu::onednn
