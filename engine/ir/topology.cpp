#include "engine/ir/topology.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <queue>

namespace ty {
namespace {

/// Every node that still waits has a producer that waits too, so walking upstream must come round.
[[noreturn]] void failWithCycle(const Graph& graph, const std::map<NodeId, std::size_t>& waiting) {
    std::vector<NodeId> path;
    std::set<NodeId> seen;
    NodeId at = waiting.begin()->first;
    while (seen.insert(at).second) {
        path.push_back(at);
        const std::vector<Value> wires = graph.node(at).wires();
        at = std::ranges::find_if(wires, [&](Value value) { return waiting.contains(value.node); })->node;
    }
    path.erase(path.begin(), std::ranges::find(path, at));
    path.push_back(at);
    std::ranges::reverse(path);
    fail("the graph has a cycle: {}", join(path, " → ", [&](NodeId id) { return graph.node(id).name; }));
}

void appendWithBodies(NodeId parent, const std::map<NodeId, std::vector<NodeId>>& bodies,
                      std::vector<NodeId>& order) {
    if (const auto body = bodies.find(parent); body != bodies.end()) {
        for (const NodeId id : body->second) {
            appendWithBodies(id, bodies, order);
            order.push_back(id);
        }
    }
}

} // namespace

Readers::Readers(const Graph& graph) {
    for (const Node& node : graph.nodes())
        add(node);
}

void Readers::add(const Node& node) {
    for (const int port : node.wiredPorts())
        inlets_[*node.wire(port)].push_back({node.id, port});
}

const std::vector<Inlet>& Readers::of(Value value) const {
    static const std::vector<Inlet> nobody;
    const auto found = inlets_.find(value);
    return found == inlets_.end() ? nobody : found->second;
}

std::vector<NodeId> topologicalOrder(const Graph& graph) {
    std::map<NodeId, std::size_t> waiting;
    std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
    for (const Node& node : graph.nodes()) {
        if (const std::size_t count = node.wires().size(); count > 0)
            waiting[node.id] = count;
        else
            ready.push(node.id);
    }

    const Readers readers(graph);
    std::map<NodeId, std::vector<NodeId>> bodies;
    while (!ready.empty()) {
        const NodeId id = ready.top();
        ready.pop();
        bodies[graph.node(id).parent].push_back(id);
        for (int port = 0; port < graph.node(id).outputCount(); ++port) {
            for (const Inlet& reader : readers.of({id, port})) {
                if (--waiting.at(reader.node) == 0) {
                    waiting.erase(reader.node);
                    ready.push(reader.node);
                }
            }
        }
    }
    if (!waiting.empty())
        failWithCycle(graph, waiting);
    std::vector<NodeId> order;
    appendWithBodies(topLevel, bodies, order);
    return order;
}

std::set<NodeId> upstreamOf(const Graph& graph, std::vector<NodeId> roots) {
    std::set<NodeId> found;
    while (!roots.empty()) {
        const NodeId id = roots.back();
        roots.pop_back();
        if (found.insert(id).second) {
            for (const Value& value : graph.node(id).wires())
                roots.push_back(value.node);
        }
    }
    return found;
}

std::set<NodeId> neededBy(const Graph& graph, std::vector<NodeId> roots) {
    std::set<NodeId> found;
    while (!roots.empty()) {
        const Node& node = graph.node(roots.back());
        roots.pop_back();
        if (!found.insert(node.id).second)
            continue;
        for (const Value& value : node.wires())
            roots.push_back(value.node);
        if (node.parent != topLevel)
            roots.push_back(node.parent);
        std::ranges::copy_if(graph.childrenOf(node.id), std::back_inserter(roots), [&](NodeId child) {
            return graph.node(child).is("BodyInput") || graph.node(child).is("BodyOutput");
        });
    }
    return found;
}

void keepOnly(Graph& graph, const std::set<NodeId>& kept) {
    std::set<NodeId> others;
    std::ranges::set_difference(graph.nodeIds(), kept, std::inserter(others, others.end()));
    graph.remove(others);
    graph.removeUnusedWeights();
}

} // namespace ty
