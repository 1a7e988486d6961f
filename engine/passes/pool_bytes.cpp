#include "engine/passes/passes.h"
#include "engine/passes/quantised_graph.h"

namespace ty {

// Before: y = Quantize(MaxPool(Dequantize(q))), on one grid      After: y = MaxPool(q)
bool poolBytes(Graph& graph, const Registry& registry, const Analysis& analysis) {
    if (!hasQuantisedValues(graph))
        return false;
    const QuantisedGraph source(graph, registry, analysis);
    std::set<NodeId> replaced;
    for (const NodeId id : analysis.order) {
        const Node& node = source.graph().node(id);
        const Node* pool = node.is("QuantizeLinear") ? source.producer(node, 0, "MaxPool") : nullptr;
        const Node* input = pool ? source.producer(*pool, 0, "DequantizeLinear") : nullptr;
        if (!input || pool->outputCount() != 1 || source.readersOf(*pool).size() != 1 ||
            !source.gridOf(&node) || source.gridOf(&node) != source.gridOf(input))
            continue;
        const Value pooled =
            NodeWriter(graph, registry, *pool).add("bytes", "MaxPool", {input->inputs[0]}, pool->attributes);
        NodeWriter(graph, registry, node).becomes(pooled);

        replaced.insert({pool->id, input->id});
    }
    removeUnread(graph, replaced);
    return !replaced.empty();
}

} // namespace ty
