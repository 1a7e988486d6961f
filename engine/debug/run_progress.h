#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// How far the forward pass of a paused run has got, in terms that hold for fused and unfused plans alike.
struct RunProgress {
    std::set<NodeId> done; ///< The nodes that have run. In a Loop, only the current iteration counts.
    std::map<NodeId, std::int64_t> iterations; ///< The number of iterations that each Loop has begun.
    bool operator==(const RunProgress&) const = default;
};

} // namespace ty
