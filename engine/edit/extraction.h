#pragma once

#include "engine/ir/operator.h"

/// Makes a model from a part of another. A function that throws Error leaves the graph unchanged.
namespace ty {

/// Returns the Output that reads the value, adding one named after the value if there is none. A value in a
/// Module leaves through new ports, which propagateToInstances() then adds to the other instances. Throws
/// Error for a value in a Loop.
NodeId makeOutput(Graph& graph, Value value);

/// Makes these values the only outputs, in this order, and removes what they do not need, Inputs included. An
/// instance that contains one of the values is detached from its module's other instances. A value in a
/// branch is then computed in every run.
void cutAt(Graph& graph, const std::vector<Value>& values);

/// Builds a graph from sibling nodes, which keep their ids. Wires that enter become Inputs with their
/// inferred types. Wires that leave, and results that nothing reads, become Outputs. Constants are copied,
/// and gates from outside are dropped.
Graph extractSelection(const Graph& graph, const Registry& registry, const std::set<NodeId>& ids);

} // namespace ty
