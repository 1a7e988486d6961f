#include "engine/passes/quantised_graph.h"

#include <algorithm>
#include <cmath>

namespace ty {

const Node* QuantisedGraph::producer(const Node& node, int port, std::string_view op) const {
    const Node* found = node.wire(port) ? &graph_.node(node.wire(port)->node) : nullptr;
    return found && (op.empty() || found->is(op)) && !found->gate ? found : nullptr;
}

std::optional<ByteGrid> QuantisedGraph::gridOf(const Node* node) const {
    if (!node || node->gate || analysis_.of(node->id).state != NodeState::Valid)
        return std::nullopt;
    const NodeContext context = contextOf(graph_, registry_, analysis_, node->id);
    ElementType narrow = context.element();
    ElementType wide = context.outputTypes()[0].element;
    if (node->is("QuantizeLinear"))
        std::swap(narrow, wide);
    const std::optional<Tensor> scale = constant(*node, 1);
    const std::optional<Tensor> zero = constant(*node, 2);
    if (wide != ElementType::F32 || !isByte(narrow) || !scale || scale->element() != wide ||
        scale->size() != 1 || !std::isnormal(scale->at(0)) || scale->at(0) < 0 ||
        (node->hasInput(2) && !zero) || context.integer("block_size") != 0)
        return std::nullopt;
    return ByteGrid{narrow, scale->at(0), zero ? zero->at(0) : 0};
}

bool hasQuantisedValues(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [](const Node& node) { return node.is("DequantizeLinear"); });
}

void removeUnread(Graph& graph, std::set<NodeId> candidates) {
    for (std::size_t before = 0; before != graph.size();) {
        before = graph.size();
        const Readers readers(graph);
        std::set<NodeId> unread;
        std::erase_if(candidates,
                      [&](NodeId id) { return readers.of({id, 0}).empty() && unread.insert(id).second; });
        graph.remove(unread);
    }
}

Tensor byteScalar(double value) { return Tensor::fromValues(ElementType::U8, {}, {value}); }

} // namespace ty
