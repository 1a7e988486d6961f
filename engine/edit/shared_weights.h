#pragma once

#include "engine/analysis/analysis.h"

/// An instance with the attribute `shares_weights` uses the weights of its module's first instance without
/// it.
namespace ty {

inline constexpr auto sharesWeightsAttribute = "shares_weights";

/// Binds those instances' layers to the same weights, where their shapes agree. Returns the layers that
/// changed.
std::set<NodeId> tieSharedWeights(Graph& graph);

/// One for each layer where they do not agree.
std::vector<Diagnostic> sharingWarnings(const Graph& graph);

/// Ends an instance's sharing, and gives it copies of the weights that any node outside it uses too.
void giveOwnWeights(Graph& graph, const Registry& registry, NodeId instance);

} // namespace ty
