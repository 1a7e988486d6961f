#include "engine/analysis/dump.h"
#include "engine/core/literal.h"
#include "engine/ir/topology.h"
#include "engine/study/comparison.h"

#include <algorithm>

namespace ty {
namespace {

void addAttributeChanges(const Node& before, const Node& after, Texts& changes) {
    Attributes all = before.attributes;
    all.insert(after.attributes.begin(), after.attributes.end());
    for (const std::string& name : all | std::views::keys) {
        const auto valueIn = [&](const Node& node) {
            const auto found = node.attributes.find(name);
            return found == node.attributes.end() ? std::nullopt : std::optional(found->second);
        };
        const auto textIn = [&](const Node& node) {
            const std::optional<Attribute> value = valueIn(node);
            return value ? formatAttribute(*value) : "unset";
        };
        if (valueIn(before) != valueIn(after))
            changes.push_back(std::format("{} {} → {}", name, textIn(before), textIn(after)));
    }
}

/// Describes how the port's source changed. Empty if it is the same in both graphs.
std::string changeOfPort(const Both<const Graph*>& graphs, const Both<const Node*>& nodes, int port) {
    Both<const Tensor*> tensors{};
    Both<std::string> sources;
    for (const int side : {0, 1}) {
        const Value* wire = nodes[side]->wire(port);
        const Tensor* tensor = tensors[side] = graphs[side]->boundTensor(*nodes[side], port);
        if (tensor)
            sources[side] =
                tensor->size() <= 4 ? formatLiteral(*tensor, ElementType::F32) : toString(tensor->type());
        else
            sources[side] =
                wire ? std::format("{}:{}", graphs[side]->node(wire->node).name, wire->port) : "nothing";
        if (wire && wire->port == 0)
            sources[side].resize(sources[side].size() - 2);
    }
    if (sources[0] != sources[1])
        return std::format("reads {} → {}", sources[0], sources[1]);
    return tensors[0] && tensors[1] && *tensors[0] != *tensors[1]
               ? "other values in " + *nodes[1]->boundWeight(port)
               : "";
}

} // namespace

std::vector<NodeComparison> compareNodes(const Graph& before, const Graph& after) {
    std::vector<NodeComparison> rows;
    for (const NodeId id : topologicalOrder(after)) {
        const Node& node = after.node(id);
        const Node* old = before.findNode(node.name);
        if (!old) {
            rows.push_back({node.name, NodeChange::Added, node.op});
            continue;
        }
        Texts changes;
        if (old->op != node.op || old->domain != node.domain)
            changes.push_back(std::format("{} → {}", old->op, node.op));
        else
            addAttributeChanges(*old, node, changes);
        for (int port = gatePort; port < std::max(old->inputCount(), node.inputCount()); ++port)
            changes.push_back(changeOfPort({&before, &after}, {old, &node}, port));
        std::erase(changes, "");
        rows.push_back(
            {node.name, changes.empty() ? NodeChange::Same : NodeChange::Changed, join(changes, "; ")});
    }
    for (const Node& node : before.nodes()) {
        if (!after.findNode(node.name))
            rows.push_back({node.name, NodeChange::Removed, node.op});
    }
    return rows;
}

} // namespace ty
