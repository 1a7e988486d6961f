#pragma once

#include "engine/kernels/dense_loops.h"
#include "engine/onednn/lowerings.h"
#include "engine/onednn/primitive_steps.h"

/// Several of oneDNN's kernels turn NaN into a number, which would make a broken model look sound. The step
/// that holds such a primitive ends with a fix-up of ours.
namespace ty::onednn {

/// Whether oneDNN's form of this function does so.
bool dropsNan(const Eltwise& function);

/// The bounds of a ReLU or a Clip, if they leave the zeros in a layout's padding as they are.
std::optional<kernels::Bounds> clampOf(const NodeContext& node);

/// Does the work of a ReLU or Clip post-op on the primitive's first result, which is f32 or bf16.
FixUp clampingResult(const Desc& result, kernels::Bounds bounds);

/// Whether the primitive for this node can lose a NaN in its first input.
bool primitiveDropsNan(const NodeContext& node);

/// Computes such a node again on its portable kernel, in the rare runs where the primitive may be wrong.
FixUp recomputingIfNotFinite(const NodeContext& node, const Desc& input, const Desc& result);

} // namespace ty::onednn
