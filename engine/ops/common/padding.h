#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// For each place along an axis of a Pad's result, the input's index. It is -1 for the fill value.
Integers padSourcesAlong(const NodeContext& context, std::size_t axis);

} // namespace ty::ops
