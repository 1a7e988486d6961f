#include "engine/layout/bundles.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty {

std::map<NodeId, NodeId> cacheBundlesIn(const Graph& graph, const std::vector<NodeId>& body) {
    std::set<NodeId> members;
    std::set<Value> leaving;
    const auto sourceOf = [&](const Node& node, int port) {
        return node.wire(port) ? &graph.node(node.wire(port)->node) : nullptr;
    };
    for (const NodeId id : body) {
        const Node& group = graph.node(id);
        const Body ports = isCollapsedGroup(group) ? bodyOf(graph, id) : Body();
        for (int port = 0; port < std::ssize(ports.inputs); ++port) {
            const Node* source =
                isCachePort(graph, graph.node(ports.inputs[port])) ? sourceOf(group, port) : nullptr;
            const Node* entry = source && source->is(own::switchNode) ? sourceOf(*source, 0) : source;
            if (entry && isInterface(*entry))
                members.insert({source->id, entry->id});
        }
        for (int port = 0; port < std::ssize(ports.outputs); ++port) {
            if (isCachePort(graph, graph.node(ports.outputs[port])))
                leaving.insert({id, port});
        }
    }
    for (const NodeId id : leaving.empty() ? std::vector<NodeId>() : body) {
        const Node& exit = graph.node(id);
        const Node* source = isInterface(exit) ? sourceOf(exit, 0) : nullptr;
        const Node& reader = source && source->is(own::merge) ? *source : exit;
        if (source &&
            std::ranges::any_of(reader.wires(), [&](const Value& wire) { return leaving.contains(wire); }))
            members.insert({reader.id, id});
    }
    std::map<OperatorName, NodeId> firsts;
    std::map<NodeId, NodeId> bundles;
    for (const NodeId id : members)
        bundles[id] = firsts.try_emplace(graph.node(id).operatorName(), id).first->second;
    return bundles;
}

} // namespace ty
