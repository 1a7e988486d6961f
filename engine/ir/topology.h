#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// Who reads each value, as of when it was built.
class Readers {
public:
    explicit Readers(const Graph& graph);
    const std::vector<InputRef>& of(Value value) const;

    /// Notes a node's wires. One that was noted before is then listed twice.
    void add(const Node& node);

private:
    std::map<Value, std::vector<InputRef>> inputRefs_;
};

/// Producers before consumers, and a body just before the node that has it; otherwise in order of creation.
/// Throws Error naming a cycle's nodes.
std::vector<NodeId> topologicalOrder(const Graph& graph);

/// Whether wires lead from `producer` to `reader`, or they are the same.
bool dependsOn(const Graph& graph, NodeId reader, NodeId producer);

/// Throws Error if a path leaves these nodes and comes back to them.
void requireNothingBetween(const Graph& graph, const std::set<NodeId>& ids);

/// `roots` and everything that wires lead to them from.
std::set<NodeId> upstreamOf(const Graph& graph, std::vector<NodeId> roots);

/// All that must run for `roots` to: it also goes into bodies, and out of them.
std::set<NodeId> neededBy(const Graph& graph, std::vector<NodeId> roots);

/// Removes every node that is not in `kept`, and the weights that only they used.
void keepOnly(Graph& graph, const std::set<NodeId>& kept);

} // namespace ty
