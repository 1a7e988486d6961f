#pragma once

#include "engine/ir/analysis.h"

namespace ty {

/// Gives every layer that sizes its own parameters ones that fit its input and attributes.
/// Parameters that fit already are kept, and so are those of a layer whose input is unknown.
/// Returns the layers that had parameters of another shape, and got fresh ones.
std::vector<NodeId> fitParameters(Graph& graph, const Registry& registry);

/// The number of trainable elements: of one node, or of the graph with shared weights counted once.
std::int64_t parameterCount(const Graph& graph, const Node& node);
std::int64_t parameterCount(const Graph& graph);

} // namespace ty
