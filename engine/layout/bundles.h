#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// The nodes of one body through which a transformer's cache comes and goes, each with the first node of the
/// same operator. They are laid out on one spot, where the canvas shows them as one bundle.
std::map<NodeId, NodeId> cacheBundlesIn(const Graph& graph, const std::vector<NodeId>& body);

} // namespace ty
