#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// Maps each output index along one axis of a Pad to the input index it reads, or to -1 for the fill value.
Integers padSourcesAlong(const NodeContext& context, std::size_t axis);

} // namespace ty::ops
