#include "engine/ir/verifier.h"

#include "engine/core/error.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

void verifyWire(const Graph& graph, const Node& node, int port) {
    const Value value = *node.wire(port);
    const std::string inlet = port == gatePort ? "its gate" : std::format("input {}", port);
    if (!graph.contains(value.node))
        fail("{} is wired to a node that does not exist", inlet);
    const Node& producer = graph.node(value.node);
    if (value.port < 0 || value.port >= producer.outputCount())
        fail("{} is wired to port {} of {}, which has no such port", inlet, value.port, producer.name);
    if (producer.parent != node.parent)
        fail("{} is wired to {}, but a wire cannot enter or leave a module or loop", inlet, producer.name);
}

void verifyPlace(const Graph& graph, const Node& node) {
    int depth = 0;
    for (NodeId parent = node.parent; parent != topLevel; parent = graph.node(parent).parent) {
        if (!graph.contains(parent) || !graph.node(parent).hasBody())
            fail("it is inside a node that is no module or loop");
        if (++depth > maxNesting)
            fail("modules and loops are nested more than {} deep", maxNesting);
    }
    if (depth == 0 ? node.is("BodyInput") || node.is("BodyOutput") : node.is("Input"))
        fail("{} cannot be {} a module or loop", node.op, depth == 0 ? "outside" : "inside");
}

void verifySources(const Graph& graph, const Node& node) {
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const std::string* weight = node.boundWeight(port); weight && !graph.weights().contains(*weight))
            fail("input {} is bound to '{}', but there is no such weight", port, *weight);
    }
    for (const int port : node.wiredPorts())
        verifyWire(graph, node, port);
    if (node.fusedAfter && std::ranges::count(node.wires(), Value{*node.fusedAfter, 0}) != 1)
        fail("it is fused after a node that it does not read exactly once");
}

} // namespace

void verify(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
        if (node.name.empty())
            fail("a {} node has no name", node.op);
        if (graph.findNode(node.name) != &node)
            fail("two nodes are named '{}'", node.name);
        blaming(node.name, [&] {
            verifyPlace(graph, node);
            verifySources(graph, node);
        });
    }
    topologicalOrder(graph);
}

} // namespace ty
