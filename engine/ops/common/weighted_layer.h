#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// Completes a layer with an input, weights and an optional bias. Adds its gradient rule, and the attributes
/// for stopping the gradient and for L1 and L2 penalties. Each call of the layer's backward kernel computes
/// either the input's gradient or the parameters' gradients.
Operator weightedLayer(Operator definition);

} // namespace ty::ops
