#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/topology.h"

namespace ty {

/// Finds the embedding tables that an Input's integers index, so that seeded ids stay in range.
class IndexLimits {
public:
    /// The graph and the registry must outlive this object.
    IndexLimits(const Graph& graph, const Registry& registry) : graph_(graph), registry_(registry) {}

    /// The length of the shortest such table. Empty if there is none.
    std::optional<std::int64_t> of(NodeId input);

private:
    std::optional<std::int64_t> lengthIndexedBy(InputRef inputRef, const Analysis& analysis) const;

    const Graph& graph_;
    const Registry& registry_;
    std::optional<std::pair<Analysis, Readers>> survey_; ///< Made when it is first needed.
};

} // namespace ty
