#include "engine/ir/verifier.h"

#include "engine/core/error.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

void verifyWire(const Graph& graph, const Node& node, int port) {
    const Value value = *node.wire(port);
    const auto inputRef = [port] { return port == gatePort ? "its gate" : std::format("input {}", port); };
    if (!graph.contains(value.node))
        fail("{} is wired to a node that does not exist", inputRef());
    const Node& producer = graph.node(value.node);
    if (value.port < 0 || value.port >= producer.outputCount())
        fail("{} is wired to port {} of {}, which has no such port", inputRef(), value.port, producer.name);
    if (producer.parent != node.parent)
        fail("{} is wired to {}, but a wire cannot enter or leave a module or loop", inputRef(),
             producer.name);
}

void verifyNesting(const Graph& graph, const Node& node) {
    int depth = 0;
    for (NodeId parent = node.parent; parent != topLevel; parent = graph.node(parent).parent) {
        if (!graph.contains(parent) || !graph.node(parent).hasBody())
            fail("it is inside a node that is no module or loop");
        if (++depth > maxNesting)
            fail("modules and loops are nested more than {} deep", maxNesting);
    }
    if (depth == 0 ? node.is(own::bodyInput) || node.is(own::bodyOutput) : node.is(own::input))
        fail("{} cannot be {} a module or loop", node.op, depth == 0 ? "outside" : "inside");
}

void verifyBindings(const Graph& graph, const Node& node) {
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const std::string* weight = node.boundWeight(port); weight && !graph.weights().contains(*weight))
            fail("input {} is bound to '{}', but there is no such weight", port, *weight);
    }
}

void verifyWires(const Graph& graph, const Node& node) {
    for (int port = gatePort; port < node.inputCount(); ++port) {
        if (node.wire(port))
            verifyWire(graph, node, port);
    }
    if (node.fusedAfter && std::ranges::count(node.wires(), Value{*node.fusedAfter, 0}) != 1)
        fail("it is fused after a node that it does not read exactly once");
}

void verifyName(const Graph& graph, const Node& node) {
    if (node.name.empty())
        fail("a {} node has no name", node.op);
    if (graph.findNode(node.name) != &node)
        fail("two nodes are named '{}'", node.name);
}

/// Looking up names is the slow part, so it is done only for the nodes that `hasNewNames` picks.
void verifyNodes(const Graph& graph, const std::function<bool(NodeId)>& hasNewNames) {
    for (const Node& node : graph.nodes()) {
        const bool looksUpNames = hasNewNames(node.id);
        if (looksUpNames)
            verifyName(graph, node);
        withErrorContext(node.name, [&] {
            verifyNesting(graph, node);
            if (looksUpNames)
                verifyBindings(graph, node);
            verifyWires(graph, node);
        });
    }
    topologicalOrder(graph);
}

} // namespace

void verify(const Graph& graph) {
    verifyNodes(graph, [](NodeId) { return true; });
}

void verify(const Graph& graph, const GraphChanges& changes) {
    const bool lostWeights = std::ranges::any_of(
        changes.weights, [&](const std::string& name) { return !graph.weights().contains(name); });
    verifyNodes(graph, [&](NodeId id) { return lostWeights || changes.nodes.contains(id); });
}

} // namespace ty
