#pragma once

#include "engine/ir/operator.h"

/// A collapsed group is a Module without a `module` attribute. It only tidies the canvas: its nodes keep
/// their names and ids, and expanding it restores the graph exactly.
namespace ty {

/// A Module with a gate affects execution, so it is never a collapsed group.
bool isCollapsedGroup(const Node& node);

/// Returns the scopes that a node is in, outermost first, as the names that their groups should get. Returns
/// nullopt if they are unknown, and the node is then grouped with its neighbours.
using ScopeFinder = std::function<std::optional<Texts>(const Node&)>;

/// Collapses the top-level nodes into groups by scope. Each piece of shape arithmetic gets its own group.
void collapseByScope(Graph& graph, const Registry& registry, const ScopeFinder& scopesOf);

struct GroupPlan {
    std::string name; ///< Within the group around it.
    Attributes attributes;
    std::vector<NodeId> nodes; ///< Of the top level.
    std::vector<GroupPlan> groups;
};

/// Changes nothing if the groups would form a cycle, or nest too deeply. The wires of the `cache` nodes get
/// ports that isCachePort() knows.
void collapseAsPlanned(Graph& graph, const Registry& registry, const std::vector<GroupPlan>& plans,
                       const std::set<NodeId>& cache);

/// Whether the node is a port of a collapsed group, for a layer's keys or values.
bool isCachePort(const Graph& graph, const Node& port);

void expandGroups(Graph& graph, const std::set<NodeId>& groups);
void expandAllGroups(Graph& graph);

} // namespace ty
