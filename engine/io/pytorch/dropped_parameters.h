#pragma once

#include "engine/io/pytorch/trace.h"

namespace ty {

/// PyTorch's exporter drops detach() calls, and also zero biases, factors of one and terms of zero, even if
/// they are parameters. This restores them. The graph's other weights must already name their parameters. If
/// something that affects gradients cannot be restored, every parameter gets a doubt.
void restoreDroppedParameters(Graph& graph, const PyTorchTrace& trace);

} // namespace ty
