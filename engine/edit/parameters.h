#pragma once

#include "engine/analysis/reanalysis.h"

namespace ty {

/// Creates or resizes the parameters of every layer with `sizesParameters`, to fit its input and attributes.
/// Parameters that already fit are kept, and so are those of a layer whose input is unknown. Returns the
/// layers whose parameters had another shape, and were reinitialised.
std::vector<NodeId> fitParameters(Graph& graph, const Registry& registry);

/// The incremental form, which visits only the nodes that `changes` affect. `analysis` must describe the
/// graph before the changes, and is brought up to date. `former` gets the facts that this replaces.
std::vector<NodeId> fitParameters(Graph& graph, const Registry& registry, const GraphChanges& changes,
                                  Analysis& analysis, FormerFacts* former = nullptr);

/// Whether a layer's parameters still have the initial values from fitParameters(), neither trained nor
/// edited.
bool hasSeededParameters(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id);

/// Freezes or unfreezes a node's parameters, and those in its body. Returns whether there are any.
bool setFrozen(Graph& graph, NodeId id, bool freezes);

/// Whether the node, with its body, has parameters and all of them are frozen.
bool isFrozen(const Graph& graph, NodeId id);

/// The number of elements in parameters, frozen and quantised ones too: of one node, or of the graph with
/// shared weights counted once.
std::int64_t parameterCount(const Graph& graph, const Registry& registry, const Node& node);
std::int64_t parameterCount(const Graph& graph, const Registry& registry);

} // namespace ty
