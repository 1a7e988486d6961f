#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// Removes a layer's least important channels, by its weights alone, and all that is coupled to them. Throws
/// Error, and then leaves the graph as it was.
void narrowLayer(Graph& graph, const Registry& registry, NodeId layer, std::int64_t channels);

} // namespace ty
