#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// A Softmax normalises groups of `length` values that lie `inner` elements apart.
AxisSplit softmaxSplit(const NodeContext& context);

} // namespace ty::ops
