#pragma once

#include "engine/backends/cpu/onednn/lowerings.h"
#include "engine/backends/cpu/onednn/primitive_steps.h"
#include "engine/kernels/dense_loops.h"

/// Several of oneDNN's kernels turn NaN into a number, which would make a broken model look correct. A step
/// that runs such a primitive ends with a fix-up that restores the NaN.
namespace ty::cpu::onednn {

/// Whether oneDNN's implementation of this function turns NaN into a number.
bool dropsNan(const Eltwise& function);

/// Whether the primitive for this node can lose a NaN in its first input.
bool primitiveDropsNan(const NodeContext& node);

/// A fix-up that recomputes the node on its portable kernel, in the rare runs where non-finite values may
/// have made the primitive's result wrong.
FixUp recomputingIfNotFinite(const NodeContext& node, const Desc& input, const Desc& result);

} // namespace ty::cpu::onednn
