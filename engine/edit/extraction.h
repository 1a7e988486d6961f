#pragma once

#include "engine/ir/operator.h"

/// Making a model of a part of another. Each function throws Error, and then changes nothing.
namespace ty {

/// Adds an Output for the value, named after it, and returns it; or returns the one that it has already.
/// A value in a Module leaves through new ports, which spreadToInstances() then gives the other instances.
/// One in a Loop is refused.
NodeId makeOutput(Graph& graph, Value value);

/// Makes these values the only outputs, in this order, and removes what they do not need, Inputs included.
/// A Module that is cut into becomes a module of its own. A value in a branch is then computed in every run.
void cutAt(Graph& graph, const std::vector<Value>& values);

/// A model of sibling nodes, which keep their ids. Wires that enter become Inputs with their inferred types.
/// Wires that leave, and results that nothing reads, become Outputs. Constants are taken along, and gates
/// from outside are left behind.
Graph extractSelection(const Graph& graph, const Registry& registry, const std::set<NodeId>& ids);

} // namespace ty
