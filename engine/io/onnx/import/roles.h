#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// ONNX does not say which initializers were learnt. This tells it from how each is used, and leaves a doubt
/// on those where that is not enough. PyTorch's exporters also keep the names that a module gave them.
void assignWeightRoles(Graph& graph, const Registry& registry, bool isFromPyTorch);

} // namespace ty
