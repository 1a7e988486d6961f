#include "engine/anatomy/layer_bypass.h"

#include "engine/anatomy/part_groups.h"
#include "engine/anatomy/residual_blocks.h"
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

} // namespace

bool isBypassedLayer(const Graph& graph, NodeId id) {
    return partKindOf(graph.node(id)) == PartKind::Layer && !bypassedSumsIn(graph, id).empty();
}

void setLayerBypassed(Graph& graph, const Registry& registry, NodeId layer, bool bypassed) {
    for (const NodeId sum : bypassedSumsIn(graph, layer))
        setBypassed(graph, sum, false);
    if (!bypassed)
        return;
    for (const ResidualBlock& block : residualBlocksOf(graph, registry)) {
        if (graph.node(block.sum).parent == layer)
            bypassBlock(graph, block);
    }
    if (bypassedSumsIn(graph, layer).empty())
        fail("{} has no sum of its input and a block's result, so it cannot be bypassed",
             graph.node(layer).name);
}

} // namespace ty
