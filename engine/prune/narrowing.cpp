#include "engine/prune/narrowing.h"

#include "engine/prune/cutter.h"

namespace ty {

void narrowLayer(Graph& graph, const Registry& registry, NodeId layer, std::int64_t channels) {
    graph =
        Cutter(graph, registry).with(std::array{Cut{CutKind::Channels, graph.node(layer).name, channels}});
}

} // namespace ty
