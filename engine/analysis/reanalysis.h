#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/changes.h"

namespace ty {

/// May rewrite a node just before it is analysed. Returns whether it changed later nodes too.
using Preparation = std::function<bool(NodeId)>;

/// Turns the analysis of a graph into what analyze() gives for it after `changes`, and looks only as far as
/// those reach. Returns the nodes that it looked at.
std::vector<NodeId> reanalyze(const Graph& graph, const Registry& registry, const GraphChanges& changes,
                              Analysis& analysis, const Preparation& prepare = {});

} // namespace ty
