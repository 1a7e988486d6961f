#include "engine/ir/verifier.h"

#include "engine/core/error.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

void verifySources(const Graph& graph, const Node& node) {
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const std::string* weight = node.boundWeight(port); weight && !graph.weights().contains(*weight))
            fail("input {} is bound to '{}', but there is no such weight", port, *weight);
        const Value* value = node.wire(port);
        if (!value)
            continue;
        if (!graph.contains(value->node))
            fail("input {} is wired to a node that does not exist", port);
        const Node& producer = graph.node(value->node);
        if (value->port < 0 || value->port >= producer.outputCount())
            fail("input {} is wired to port {} of {}, which has no such port", port, value->port,
                 producer.name);
    }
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
        blaming(node.name, [&] { verifySources(graph, node); });
    }
    topologicalOrder(graph);
}

} // namespace ty
