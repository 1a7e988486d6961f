#include "engine/anatomy/layer_bypass.h"

#include "engine/anatomy/part_groups.h"
#include "engine/core/error.h"
#include "engine/ir/bypass.h"

#include <algorithm>

namespace ty {
namespace {

std::vector<NodeId> bypassedSumsIn(const Graph& graph, NodeId layer) {
    std::vector<NodeId> sums = graph.childrenOf(layer);
    std::erase_if(sums, [&](NodeId id) { return !graph.node(id).is("Add") || !isBypassed(graph.node(id)); });
    return sums;
}

bool isOfBlock(const Graph& graph, const Anatomy& anatomy, NodeId id) {
    return std::ranges::any_of(std::array{PartKind::Attention, PartKind::FeedForward}, [&](PartKind kind) {
        return partKindOf(graph.node(id)) == kind || anatomy.around(id, kind);
    });
}

} // namespace

bool isBypassedLayer(const Graph& graph, NodeId id) {
    return partKindOf(graph.node(id)) == PartKind::Layer && !bypassedSumsIn(graph, id).empty();
}

void setLayerBypassed(Graph& graph, const Registry& registry, NodeId layer, bool bypassed) {
    for (const NodeId sum : bypassedSumsIn(graph, layer))
        setBypassed(graph, sum, false);
    if (!bypassed)
        return;
    const Anatomy anatomy = anatomyOf(graph, registry);
    for (const NodeId id : graph.childrenOf(layer)) {
        const Node node = graph.node(id);
        if (!node.is("Add") || !node.wire(0) || !node.wire(1) || isOfBlock(graph, anatomy, id))
            continue;
        const bool isBlockFirst = isOfBlock(graph, anatomy, node.wire(0)->node);
        if (isBlockFirst == isOfBlock(graph, anatomy, node.wire(1)->node))
            continue;
        if (isBlockFirst) // A bypass passes on the first input.
            graph.update(id, [](Node& sum) { std::swap(sum.inputs[0], sum.inputs[1]); });
        setBypassed(graph, id, true);
    }
    if (bypassedSumsIn(graph, layer).empty())
        fail("{} has no sum of its input and a block's result, so it cannot be bypassed",
             graph.node(layer).name);
}

} // namespace ty
