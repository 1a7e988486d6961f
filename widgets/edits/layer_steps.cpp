#include "widgets/edits/layer_steps.h"

#include "engine/anatomy/part_groups.h"

namespace ty::ui {

void goInside(Document& document, NodeId id) {
    const std::vector<NodeId> layers = layersIn(document.graph(), id);
    document.enter(layers.empty() ? id : layers.front());
}

void stepLayer(Document& document, int distance) {
    const Graph& graph = document.graph();
    const std::optional<NodeId> layer = stackedLayerAround(graph, document.scope());
    if (!layer)
        fail("Go inside a stack of layers first.");
    const std::vector<NodeId> layers = layersIn(graph, graph.node(*layer).parent);
    const auto count = std::ssize(layers);
    const NodeId next =
        layers[(std::ranges::find(layers, *layer) - layers.begin() + count + distance % count) % count];

    // The nodes of like layers were made in the same order.
    const std::vector<NodeId> before = graph.childrenOf(document.scope());
    const std::set<NodeId> selected = document.selection().nodes;
    document.enter(counterpartIn(graph, next, document.scope()));
    const std::vector<NodeId> after = graph.childrenOf(document.scope());
    Selection twins;
    for (std::size_t at = 0; before.size() == after.size() && at < before.size(); ++at) {
        if (selected.contains(before[at]) && graph.node(before[at]).op == graph.node(after[at]).op)
            twins.nodes.insert(after[at]);
    }
    document.select(twins);
}

} // namespace ty::ui
