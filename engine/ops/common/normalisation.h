#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// A layer, group or instance norm takes the statistics of `count` runs of `length` neighbours each.
struct NormalisedRuns {
    std::int64_t count = 0;
    std::int64_t length = 0;
};

NormalisedRuns normalisedRuns(const NodeContext& context);

} // namespace ty::ops
