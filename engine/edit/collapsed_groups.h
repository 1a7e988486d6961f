#pragma once

#include "engine/ir/operator.h"

/// A fold is a Module without a module's name. It only tidies the canvas: its nodes keep their names and ids,
/// and unfolding gives back the graph exactly.
namespace ty {

/// One with a gate does more than that, and counts as a module.
bool isCollapsedGroup(const Node& node);

/// The scopes that a node is in, outermost first, each by the name that its fold should get. Empty when
/// nothing tells, so that the node goes with its neighbours.
using ScopeFinder = std::function<std::optional<Texts>(const Node&)>;

/// Folds the top level's nodes by scope, and each piece of arithmetic on shapes by itself.
void collapseByScope(Graph& graph, const Registry& registry, const ScopeFinder& scopesOf);

void expandGroups(Graph& graph, const std::set<NodeId>& groups);
void expandAllGroups(Graph& graph);

} // namespace ty
