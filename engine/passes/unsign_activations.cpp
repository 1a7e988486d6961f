#include "engine/passes/passes.h"
#include "engine/passes/quantised_graph.h"

#include <algorithm>

namespace ty {

// Before: y = Dequantize(Quantize(x)) through i8      After: the same through u8, with both zeros 128 higher
bool unsignActivations(Graph& graph, const Registry& registry, const Analysis& analysis) {
    if (!hasQuantisedValues(graph))
        return false;
    const QuantisedGraph source(graph, registry, analysis);
    bool changed = false;
    for (const NodeId id : analysis.order) {
        const Node& node = source.graph().node(id);
        if (!node.is("QuantizeLinear") || !node.wire(0) || source.constant(node, 0))
            continue;
        std::vector<const Node*> group{&node};
        for (const Inlet& reader : source.readersOf(node)) {
            const Node& next = source.graph().node(reader.node);
            group.push_back(reader.port == 0 && next.is("DequantizeLinear") ? &next : nullptr);
        }
        const auto gridOf = [&](const Node* member) { return source.gridOf(member).value_or(ByteGrid()); };
        if (!std::ranges::all_of(
                group, [&](const Node* member) { return gridOf(member).element == ElementType::I8; }))
            continue;
        for (const Node* member : group) {
            graph.bind({member->id, 2}, member->name + ".unsigned_zero",
                       {byteScalar(gridOf(member).zero + 128)});
            graph.update(member->id, [](Node& changing) { changing.attributes.erase("output_dtype"); });
        }
        changed = true;
    }
    return changed;
}

} // namespace ty
