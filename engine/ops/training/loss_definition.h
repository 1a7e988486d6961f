#pragma once

#include "engine/ir/operator.h"
#include "engine/ops/training/losses.h"

/// What the definitions of all loss nodes share.
namespace ty::ops {

AttributeSpec lossWeight(float fallback);

/// Completes a definition that has its title, help, inputs, attributes and shape rule.
Operator asLossNode(LossKind kind, Operator definition);

} // namespace ty::ops
