#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// How far the forward pass of a halted run has got, in terms that hold for fused and unfused plans alike.
struct RunProgress {
    std::set<NodeId> done;                     ///< In a Loop, only those that have run in its present turn.
    std::map<NodeId, std::int64_t> iterations; ///< How many each Loop has begun.
    bool operator==(const RunProgress&) const = default;
};

} // namespace ty
