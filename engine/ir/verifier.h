#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// Checks what every graph must keep, however unfinished: names are unique, wires and bindings lead
/// somewhere, bodies nest, and there is no cycle. Throws Error. Readers of files call it, and so does the
/// pass runner.
void verify(const Graph& graph);

} // namespace ty
