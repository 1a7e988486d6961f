#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// A negative amount crops. That happens first, so the other side's padding sees only what is left.
struct Margins {
    std::int64_t before = 0;
    std::int64_t after = 0;
};

/// What a Pad adds to each axis. Its amounts must be constant.
std::vector<Margins> marginsOf(const NodeContext& context);

/// Maps each output index along one axis of a Pad to the input index it reads, or to -1 for the fill value.
Integers padSourcesAlong(const NodeContext& context, std::size_t axis);

} // namespace ty::ops
