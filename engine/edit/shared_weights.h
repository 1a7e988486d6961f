#pragma once

#include "engine/analysis/analysis.h"

/// An instance with this attribute uses the weights of its module's first instance that lacks the attribute.
namespace ty {

inline constexpr auto sharesWeightsAttribute = "shares_weights";

/// Ties the layers of sharing instances to those weights, where their shapes agree. Returns the layers that
/// changed.
std::set<NodeId> tieSharedWeights(Graph& graph);

/// A warning for each layer that cannot share a weight because the shapes or types differ.
std::vector<Diagnostic> sharingWarnings(const Graph& graph);

/// Ends an instance's sharing, and gives it copies of the weights that any node outside it uses too.
void giveOwnWeights(Graph& graph, const Registry& registry, NodeId instance);

} // namespace ty
