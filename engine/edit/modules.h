#pragma once

#include "engine/ir/operator.h"

/// Editing Modules. Instances of one module are Module nodes with the same name in their `module` attribute.
/// Each has a body of its own; these functions keep the bodies' wiring alike.
namespace ty {

/// Empty for a node that is no Module.
std::string moduleNameOf(const Node& node);

/// In order of creation.
std::vector<NodeId> instancesOf(const Graph& graph, const std::string& module);
std::string unusedModuleName(const Graph& graph);

/// Also makes a module of a fold.
void nameModule(Graph& graph, NodeId module, const std::string& name);

/// Moves sibling nodes into a new Module, with a port for each value that enters or leaves them.
/// Throws Error when that would make a cycle, or take in an Input, an Output or a port.
NodeId groupNodes(Graph& graph, const std::set<NodeId>& ids);

/// Puts a Module's body in its place, and returns the nodes that came out.
std::set<NodeId> ungroupModule(Graph& graph, NodeId module);

/// Adds an unwired instance beside this one, with its settings. Layers that size their own parameters get
/// fresh ones, and other weights are copied.
NodeId addInstance(Graph& graph, const Registry& registry, NodeId original);

/// The nodes of the first instance's body, each with the node at the same path in the second's.
std::map<NodeId, NodeId> counterparts(const Graph& graph, NodeId first, NodeId second);

/// Whether they have the same nodes and wires. Settings and weights do not count.
bool haveSameWiring(const Graph& graph, NodeId first, NodeId second);

/// Repeats in the other instances whatever changed in one's nodes, names and wires since `before`.
/// Returns whether there was any such change.
bool spreadToInstances(const Graph& before, Graph& after, const Registry& registry);

/// The same node in the other instances of the innermost module around it that has several.
std::vector<NodeId> twinsOf(const Graph& graph, NodeId id);

/// Gives those this node's attributes and typed values, but not its parameters.
void spreadSettings(Graph& graph, const Registry& registry, NodeId id);

} // namespace ty
