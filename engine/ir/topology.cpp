#include "engine/ir/topology.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace ty {
namespace {

/// A list of nodes for each node, stored compactly in two arrays.
class NodeLists {
public:
    /// Each pair is (owner, member), and adds the member to the owner's list.
    NodeLists(const Graph& graph, const std::vector<std::pair<NodeId, NodeId>>& pairs)
        : starts_(graph.indexLimit() + 2), members_(pairs.size()) {
        for (const auto& [owner, member] : pairs)
            ++starts_[indexOf(owner)];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (const auto& [owner, member] : pairs | std::views::reverse)
            members_[--starts_[indexOf(owner)]] = member;
    }

    std::span<const NodeId> of(NodeId id) const {
        return {members_.data() + starts_[indexOf(id)], members_.data() + starts_[indexOf(id) + 1]};
    }

private:
    std::vector<std::uint32_t> starts_;
    std::vector<NodeId> members_;
};

/// Every node that still waits has a producer that waits too, so walking upstream must reach a cycle.
[[noreturn]] void failWithCycle(const Graph& graph, const std::vector<int>& waiting) {
    const auto waits = [&](NodeId id) { return waiting[indexOf(id)] > 0; };
    std::vector<NodeId> path;
    std::set<NodeId> seen;
    const std::vector<NodeId> ids = graph.nodeIds();
    NodeId at = *std::ranges::find_if(ids, waits);
    while (seen.insert(at).second) {
        path.push_back(at);
        const std::vector<Value> wires = graph.node(at).wires();
        at = std::ranges::find_if(wires, waits, &Value::node)->node;
    }
    path.erase(path.begin(), std::ranges::find(path, at));
    path.push_back(at);
    std::ranges::reverse(path);
    fail("the graph has a cycle: {}", join(path, " → ", [&](NodeId id) { return graph.node(id).name; }));
}

void appendWithBodies(NodeId parent, const NodeLists& bodies, std::vector<NodeId>& order) {
    for (const NodeId id : bodies.of(parent)) {
        appendWithBodies(id, bodies, order);
        order.push_back(id);
    }
}

/// Whether `isWanted` accepts `from` or a node upstream of it. Nodes marked in `seen` are skipped.
bool leadsFrom(const Graph& graph, NodeId from, std::vector<bool>& seen,
               const std::function<bool(NodeId)>& isWanted) {
    for (std::vector pending{from}; !pending.empty();) {
        const Node& node = graph.node(pending.back());
        pending.pop_back();
        if (seen[indexOf(node.id)])
            continue;
        seen[indexOf(node.id)] = true;
        if (isWanted(node.id))
            return true;
        for (int port = gatePort; port < node.inputCount(); ++port) {
            if (const Value* wire = node.wire(port))
                pending.push_back(wire->node);
        }
    }
    return false;
}

} // namespace

Readers::Readers(const Graph& graph) {
    for (const Node& node : graph.nodes())
        add(node);
}

void Readers::add(const Node& node) {
    for (const int port : node.wiredPorts())
        inputRefs_[*node.wire(port)].push_back({node.id, port});
}

const std::vector<InputRef>& Readers::of(Value value) const {
    static const std::vector<InputRef> nobody;
    const auto found = inputRefs_.find(value);
    return found == inputRefs_.end() ? nobody : found->second;
}

std::vector<NodeId> topologicalOrder(const Graph& graph) {
    std::vector<int> waiting(graph.indexLimit());
    std::vector<std::pair<NodeId, NodeId>> wires;
    std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
    for (const Node& node : graph.nodes()) {
        for (int port = gatePort; port < node.inputCount(); ++port) {
            if (const Value* wire = node.wire(port)) {
                wires.emplace_back(graph.node(wire->node).id, node.id);
                ++waiting[indexOf(node.id)];
            }
        }
        if (waiting[indexOf(node.id)] == 0)
            ready.push(node.id);
    }

    const NodeLists readers(graph, wires);
    std::vector<std::pair<NodeId, NodeId>> children;
    while (!ready.empty()) {
        const NodeId id = ready.top();
        ready.pop();
        children.emplace_back(graph.node(id).parent, id);
        for (const NodeId reader : readers.of(id)) {
            if (--waiting[indexOf(reader)] == 0)
                ready.push(reader);
        }
    }
    if (children.size() < graph.size())
        failWithCycle(graph, waiting);
    std::vector<NodeId> order;
    appendWithBodies(topLevel, NodeLists(graph, children), order);
    return order;
}

bool dependsOn(const Graph& graph, NodeId reader, NodeId producer) {
    std::vector<bool> seen(graph.indexLimit());
    return leadsFrom(graph, reader, seen, [producer](NodeId id) { return id == producer; });
}

void requireNothingBetween(const Graph& graph, const std::set<NodeId>& ids) {
    std::vector<bool> seen(graph.indexLimit());
    for (const NodeId id : ids) {
        for (const Value& value : graph.node(id).wires()) {
            if (!ids.contains(value.node) &&
                leadsFrom(graph, value.node, seen, [&](NodeId above) { return ids.contains(above); }))
                fail("{} lies between the selected nodes, so it must be selected too",
                     graph.node(value.node).name);
        }
    }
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
            return graph.node(child).is(own::bodyInput) || graph.node(child).is(own::bodyOutput);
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
