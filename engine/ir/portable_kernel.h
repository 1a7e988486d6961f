#pragma once

#include "engine/ir/node_context.h"

namespace ty {

/// The operator's kernel for this node. Half floats are computed in f32, and each result is rounded once.
Kernel portableKernel(const NodeContext& context);

/// Runs the portable kernel on a node whose inputs are all constant, or unread.
std::vector<Tensor> evaluate(const NodeContext& context);

} // namespace ty
