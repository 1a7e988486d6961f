#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// ONNX does not say which initializers are trainable parameters. This infers each weight's role from how it
/// is used, and records a doubt where that is not enough. For a model from PyTorch, the weights' names count
/// as evidence too.
void assignWeightRoles(Graph& graph, const Registry& registry, bool isFromPyTorch);

} // namespace ty
