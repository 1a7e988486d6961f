#pragma once

#include "engine/ir/graph.h"

/// A Module's or Loop's body is the nodes whose parent it is. Its BodyInput and BodyOutput nodes, in order
/// of creation, are its ports.
namespace ty {

inline constexpr int maxNesting = 32;

/// A Loop's first ports. Inside, they are the turn's number and the condition that let it start.
inline constexpr int tripLimitPort = 0;
inline constexpr int loopConditionPort = 1;
inline constexpr int firstCarriedPort = 2;

/// Input k of the node is inputs[k]. Output k is outputs[k], or for a Loop outputs[k + 1], since its body
/// first says whether to go on.
struct Body {
    std::vector<NodeId> inputs;
    std::vector<NodeId> outputs;
};

/// An input or output, of the model or of a body.
bool isInterface(const Node& node);

Body bodyOf(const Graph& graph, NodeId id);

/// The BodyOutput that gives this output of a Module or Loop. Null when there is none.
const Node* bodyOutputOf(const Graph& graph, Value value);

/// The port of its parent that a BodyInput stands for.
InputRef inputRefOf(const Graph& graph, const Node& bodyInput);

/// Gives the node an output port for each that its body has.
void fitPorts(Graph& graph, NodeId id);

/// Adds a BodyInput, or a BodyOutput that reads `source`, and with it a port.
NodeId addBodyInput(Graph& graph, NodeId parent, const std::string& name);
NodeId addBodyOutput(Graph& graph, NodeId parent, const std::string& name, const Source& source);

/// Removes nodes. The ports of BodyInputs and BodyOutputs go with them, and later ones keep their wires.
void removeWithPorts(Graph& graph, const std::set<NodeId>& ids);

/// Makes a BodyInput or BodyOutput the last of its kind, with its wires on both sides. That takes a new id.
NodeId movePortToEnd(Graph& graph, NodeId port);

/// The path of a node called `name` in this body, and the other way round.
std::string pathIn(const Graph& graph, NodeId parent, const std::string& name);
std::string localName(const Graph& graph, const Node& node);

/// The first free path of prefix1, prefix2, … in this body.
std::string numberedPath(const Graph& graph, NodeId parent, const std::string& prefix);

/// Gives a node another parent or name, with a suffix if it is taken. The paths in its body follow.
void moveNode(Graph& graph, NodeId id, NodeId parent, const std::string& name);

/// The node in `scope` that is `id` or holds it. Empty when `id` is elsewhere.
std::optional<NodeId> ancestorIn(const Graph& graph, NodeId scope, NodeId id);

/// The innermost Loop around a node, or topLevel.
NodeId loopAround(const Graph& graph, NodeId id);

} // namespace ty
