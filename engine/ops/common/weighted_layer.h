#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// Completes a layer with an input, weights and an optional bias: adds its gradient rule, and the attributes
/// that shape its gradients. Its backward kernel gives either the input's gradient or the parameters'.
Operator weightedLayer(Operator definition);

} // namespace ty::ops
