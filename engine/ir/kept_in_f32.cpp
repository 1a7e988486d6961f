#include "engine/ir/kept_in_f32.h"

#include "engine/core/error.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty {

bool isKeptInF32(const Node& node) { return node.attributes.contains(keptInF32Attribute); }

void setKeptInF32(Graph& graph, NodeId id, bool isKept) {
    const Node& marked = graph.node(id);
    if (isKeptInF32(marked) == isKept || (isKept && (isInterface(marked) || marked.is("Constant"))))
        return;
    graph.update(id, [isKept](Node& node) {
        if (isKept)
            node.attributes.emplace(keptInF32Attribute, std::int64_t{1});
        else
            node.attributes.erase(std::string(keptInF32Attribute));
    });
}

Graph withoutF32Marks(Graph graph) {
    for (const NodeId id : graph.nodeIds())
        setKeptInF32(graph, id, false);
    return graph;
}

std::set<NodeId> nodesKeptInF32(const Graph& graph, const Texts& names) {
    std::set<NodeId> ids;
    const auto keepWhere = [&](const auto& isWanted) {
        bool isFound = false;
        for (const Node& node : graph.nodes() | std::views::filter(isWanted)) {
            isFound = true;
            ids.insert(node.id);
            std::ranges::copy(graph.descendantsOf(node.id), std::inserter(ids, ids.end()));
        }
        return isFound;
    };
    keepWhere(&isKeptInF32);
    for (const std::string& name : names) {
        if (!keepWhere(
                [&](const Node& node) { return node.name == name || node.name.starts_with(name + "/"); }))
            fail("there is no node named '{}' to keep in f32", name);
    }
    return ids;
}

} // namespace ty
