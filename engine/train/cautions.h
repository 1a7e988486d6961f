#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// What an exporter did to a model that makes it test, or learn, otherwise than its original.
Texts cautionsFor(const Graph& graph, bool isTrained);

} // namespace ty
