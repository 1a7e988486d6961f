#pragma once

#include "engine/analysis/reanalysis.h"

namespace ty {

/// Gives every layer that sizes its own parameters ones that fit its input and attributes.
/// Parameters that fit already are kept, and so are those of a layer whose input is unknown.
/// Returns the layers that had parameters of another shape, and got fresh ones.
std::vector<NodeId> fitParameters(Graph& graph, const Registry& registry);

/// The same as far as `changes` reach. `analysis` is of the graph before them, and is brought up to date.
std::vector<NodeId> fitParameters(Graph& graph, const Registry& registry, const GraphChanges& changes,
                                  Analysis& analysis);

/// Whether a layer's parameters are still what fitParameters() would give it: neither trained nor typed.
bool hasSeededParameters(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id);

/// For a node's parameters, and those in its body. Returns whether there are any.
bool setFrozen(Graph& graph, NodeId id, bool freezes);

/// Whether it has parameters, and all of them are frozen.
bool isFrozen(const Graph& graph, NodeId id);

/// The number of elements in parameters, frozen and quantised ones too: of one node, or of the graph with
/// shared weights counted once.
std::int64_t parameterCount(const Graph& graph, const Registry& registry, const Node& node);
std::int64_t parameterCount(const Graph& graph, const Registry& registry);

} // namespace ty
