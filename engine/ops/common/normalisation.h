#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// A layer, group or instance norm normalises `count` runs of `length` contiguous elements, each separately.
struct NormalisedRuns {
    std::int64_t count = 0;
    std::int64_t length = 0;
};

NormalisedRuns normalisedRuns(const NodeContext& context);

} // namespace ty::ops
