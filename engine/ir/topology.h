#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// The input ports that read each value. It does not follow later changes to the graph.
class Readers {
public:
    explicit Readers(const Graph& graph);
    const std::vector<InputRef>& of(Value value) const;

    /// Records a node's wires. Adding a node again lists its ports twice.
    void add(const Node& node);

private:
    std::map<Value, std::vector<InputRef>> inputRefs_;
};

/// Orders producers before consumers, and a body just before its parent; ties go by order of creation. Throws
/// an Error that names the nodes of a cycle.
std::vector<NodeId> topologicalOrder(const Graph& graph);

/// Whether wires lead from `producer` to `reader`, or they are the same.
bool dependsOn(const Graph& graph, NodeId reader, NodeId producer);

/// Throws Error if a path leaves these nodes and comes back to them.
void requireNothingBetween(const Graph& graph, const std::set<NodeId>& ids);

/// `roots` and every node that they depend on through wires.
std::set<NodeId> upstreamOf(const Graph& graph, std::vector<NodeId> roots);

/// Every node that must run for `roots` to run. Unlike upstreamOf, it crosses into and out of bodies.
std::set<NodeId> neededBy(const Graph& graph, std::vector<NodeId> roots);

/// Removes every node that is not in `kept`, and the weights that only they used.
void keepOnly(Graph& graph, const std::set<NodeId>& kept);

} // namespace ty
