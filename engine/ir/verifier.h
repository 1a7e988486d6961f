#pragma once

#include "engine/ir/changes.h"

namespace ty {

/// Checks what every graph must keep, however unfinished: names are unique, wires and bindings lead
/// somewhere, bodies nest, and there is no cycle. Throws Error. Readers of files call it, and so does the
/// pass runner.
void verify(const Graph& graph);

/// The same for a graph that was right before these changes.
void verify(const Graph& graph, const GraphChanges& changes);

} // namespace ty
