#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/changes.h"

namespace ty {

/// May rewrite a node just before it is analysed. Returns whether it changed later nodes too.
using Preparation = std::function<bool(NodeId)>;

/// Updates `analysis` to what analyze() would give after `changes`, visiting only the nodes that the changes
/// can affect. Returns the nodes that it analysed again.
std::vector<NodeId> reanalyze(const Graph& graph, const Registry& registry, const GraphChanges& changes,
                              Analysis& analysis, const Preparation& prepare = {});

} // namespace ty
