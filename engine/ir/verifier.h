#pragma once

#include "engine/ir/changes.h"

namespace ty {

/// Checks the invariants of every graph, however unfinished: names are unique, wires and bindings refer to
/// things that exist, bodies nest properly, and there is no cycle. Throws Error. File readers and the pass
/// runner call it.
void verify(const Graph& graph);

/// A faster check for a graph that was valid before these changes.
void verify(const Graph& graph, const GraphChanges& changes);

} // namespace ty
