#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// ONNX does not say which initializers were learnt. This tells it from how each is used.
void assignWeightRoles(Graph& graph, const Registry& registry);

} // namespace ty
