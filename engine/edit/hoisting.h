#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// Moves the nodes that an Output or a BodyOutput depends on out of their conditional branches, so that they
/// run in every run of that body. Nodes that stay in the branches read them through new Switches, and so keep
/// their guards.
void hoistOutOfBranches(Graph& graph, NodeId output);

} // namespace ty
