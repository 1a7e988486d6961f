#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// Takes what an Output or a BodyOutput reads out of its branches, so that every run of that body computes
/// it. What stays in those branches reads it through new Switches, and so means what it did.
void hoistOutOfBranches(Graph& graph, NodeId output);

} // namespace ty
