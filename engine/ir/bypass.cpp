#include "engine/ir/bypass.h"

#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

constexpr auto bypassAttribute = "tensoryard.bypassed";

} // namespace

bool isBypassed(const Node& node) { return node.attributes.contains(bypassAttribute); }

void checkBypass(const Node& node) {
    if (node.hasBody())
        fail("a module or loop cannot be bypassed as a whole");
    if (isInterface(node) || node.outputCount() != 1)
        fail("only a node with an input and one output can be bypassed");
    if (!asPassThrough(node).wire(0))
        fail("a bypassed node needs a connected input");
}

void setBypassed(Graph& graph, NodeId id, bool bypassed) {
    if (bypassed)
        withErrorContext(graph.node(id).name, [&] { checkBypass(graph.node(id)); });
    graph.update(id, [bypassed](Node& node) {
        node.attributes.erase(bypassAttribute);
        if (bypassed)
            node.attributes.emplace(bypassAttribute, std::int64_t{1});
    });
}

Node asPassThrough(const Node& node) {
    const auto wire = std::ranges::find_if(
        node.inputs, [](const Source& source) { return std::holds_alternative<Value>(source); });
    Node identity{.id = node.id,
                  .name = node.name,
                  .op = "Identity",
                  .outputs = node.outputs,
                  .gate = node.gate,
                  .parent = node.parent};
    if (wire != node.inputs.end())
        identity.inputs = {*wire};
    return identity;
}

void applyBypasses(Graph& graph) {
    for (const NodeId id : graph.nodeIds()) {
        if (const Node& node = graph.node(id); isBypassed(node) && !node.hasBody() && !isInterface(node))
            graph.put(asPassThrough(node));
    }
}

std::set<NodeId> nodesCutOffByBypasses(const Graph& graph) {
    if (std::ranges::none_of(graph.nodes(), isBypassed))
        return {};
    std::set<NodeId> read;
    for (const Node& node : graph.nodes())
        std::ranges::transform(node.wires(), std::inserter(read, read.end()), &Value::node);
    std::vector<NodeId> ends = graph.nodeIds();
    std::erase_if(ends, [&](NodeId id) {
        return read.contains(id) || graph.node(id).is(own::bodyInput) || graph.node(id).is(own::bodyOutput);
    });
    Graph passing = graph;
    applyBypasses(passing);
    std::set<NodeId> cutOff;
    std::ranges::set_difference(graph.nodeIds(), neededBy(passing, ends),
                                std::inserter(cutOff, cutOff.end()));
    std::erase_if(cutOff, [&](NodeId id) { return graph.node(id).is(own::input); });
    return cutOff;
}

} // namespace ty
