#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// The values that a Softmax normalises together are `length` long and `inner` apart.
AxisSplit softmaxSplit(const NodeContext& context);

} // namespace ty::ops
