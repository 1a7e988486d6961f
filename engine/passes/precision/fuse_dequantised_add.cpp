// Before: y = Add(layer's result, Dequantize(q))      After: y = AddDequantised(layer's result, q)

#include "engine/passes/passes.h"
#include "engine/passes/precision/quantisers.h"

#include <algorithm>

namespace ty {
namespace {

/// Whether the port reads an integer layer's result, through nodes that can be fused into the layer.
bool readsIntegerLayer(const Rewriter& rewriter, const Node& reader, int port) {
    constexpr int mostNodes = 8;
    const Value* value = reader.wire(port);
    for (int passed = 0; value && passed < mostNodes && rewriter.readersOf(*value).size() == 1; ++passed) {
        const Node& node = rewriter.original().node(value->node);
        const Traits& traits = rewriter.traitsOf(node);
        if (node.gate || traits.quantised == QuantisedRole::IntegerLayer)
            return !node.gate;
        constexpr std::array<OperatorName, 5> scalings{"DequantizeLinear", "QuantizeLinear", "Add", "Mul",
                                                       "Cast"};
        if (traits.int8 != Int8Rule::MergesIntoQuantiser &&
            std::ranges::count(scalings, node.operatorName()) == 0)
            return false;
        value = node.wire(0);
    }
    return false;
}

} // namespace

void fuseDequantisedAdd(Rewriter& rewriter, const Node& node) {
    if (!rewriter.match(node, "Add") || !rewriter.isValid(node))
        return;
    const NodeContext context = rewriter.contextOf(node);
    if (!isExact(context.type(0)) || context.shape(0) != context.shape(1))
        return;
    for (const int port : {0, 1}) {
        const Node* addend = rewriter.producerOf(node, 1 - port, "DequantizeLinear");
        const std::optional<QuantisationParameters> parameters = parametersOf(rewriter, addend);
        if (!parameters || parameters->element != ElementType::U8 || !readsIntegerLayer(rewriter, node, port))
            continue;
        const Attributes attributes{{"scale", static_cast<float>(parameters->scale)},
                                    {"zero", static_cast<float>(parameters->zero)}};
        rewriter.replace(node,
                         rewriter.builderFor(node).add("bytes", own::addDequantised.type,
                                                       {node.source(port), addend->source(0)}, attributes));
        return rewriter.removeIfUnread(*addend);
    }
}

} // namespace ty
