#include "engine/ops/narrow_layer.h"
#include "engine/passes/passes.h"
#include "engine/passes/quantised_graph.h"

#include <algorithm>

namespace ty {
namespace {

/// Whether the value is an integer layer's result, on its way through nodes that its primitive can take on.
bool comesFromIntegerLayer(const QuantisedGraph& source, const Node* node) {
    constexpr std::array passed{"DequantizeLinear", "QuantizeLinear", "Relu", "Clip", "Add", "Mul", "Cast"};
    for (std::size_t left = passed.size() + 1; node && left > 0 && source.readersOf(*node).size() == 1;
         --left) {
        if (isIntegerLayer(*node))
            return true;
        if (std::ranges::count(passed, node->op) == 0)
            return false;
        node = source.producer(*node, 0);
    }
    return false;
}

} // namespace

// Before: y = Add(layer's result, Dequantize(q))      After: y = AddDequantised(layer's result, q)
bool addBytesDirectly(Graph& graph, const Registry& registry, const Analysis& analysis) {
    if (!hasQuantisedValues(graph))
        return false;
    const QuantisedGraph source(graph, registry, analysis);
    std::set<NodeId> bypassed;
    for (const NodeId id : analysis.order) {
        const Node& node = source.graph().node(id);
        if (!node.is("Add") || node.gate || analysis.of(id).state != NodeState::Valid)
            continue;
        const NodeContext context = contextOf(source.graph(), registry, analysis, id);
        for (const int port : {0, 1}) {
            const Node* addend = source.producer(node, 1 - port, "DequantizeLinear");
            const std::optional<ByteGrid> grid = source.gridOf(addend);
            if (!grid || grid->element != ElementType::U8 || !isConcrete(context.type(0)) ||
                context.shape(0) != context.shape(1) ||
                !comesFromIntegerLayer(source, source.producer(node, port)))
                continue;
            const NodeWriter writer(graph, registry, node);
            writer.becomes(writer.add(
                "bytes", "AddDequantised", {node.inputs[port], addend->inputs[0]},
                {{"scale", static_cast<float>(grid->scale)}, {"zero", static_cast<float>(grid->zero)}}));
            bypassed.insert(addend->id);
            break;
        }
    }
    removeUnread(graph, bypassed);
    return !bypassed.empty();
}

} // namespace ty
