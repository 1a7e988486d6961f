#include "engine/ops/narrow_layer.h"
#include "engine/passes/passes.h"
#include "engine/passes/quantised_graph.h"

namespace ty {
namespace {

std::optional<ops::ByteWeights> byteWeightsOf(const QuantisedGraph& source, const WeightedLayer& layer,
                                              const NarrowAbilities& abilities) {
    const Node* node = source.producer(layer.node, 1, "DequantizeLinear");
    if (!node)
        return std::nullopt;
    const std::optional<Tensor> bytes = source.constant(*node, 0);
    const std::optional<Tensor> scales = source.constant(*node, 1);
    const std::optional<Tensor> zeros = source.constant(*node, 2);
    if (!bytes || !scales || (node->hasInput(2) && !zeros) || scales->element() != ElementType::F32 ||
        !isByte(bytes->element()))
        return std::nullopt;
    const auto* stated = attributeOf<std::int64_t>(*node, "axis");
    const std::int64_t rank = std::ssize(layer.weights);
    const bool isByChannel =
        scales->extents().size() == 1 && ((stated ? *stated : 1) + rank) % rank == layer.channelAxis;
    if (scales->size() != 1 && !isByChannel)
        return std::nullopt;
    const auto centred = ops::centredWeights(*bytes, zeros ? &*zeros : nullptr, layer.channelAxis, abilities);
    return centred ? std::optional(ops::ByteWeights{*centred, *scales}) : std::nullopt;
}

} // namespace

// Before: y = Conv(Dequantize(q), Dequantize(w), b)
// After:  y = Add(Mul(Cast(ConvInteger(q, w)), scales), b)
//
// A layer whose products could saturate on this processor, or whose shape has no sound kernel, is left as it
// is, to run in f32.
bool multiplyQuantised(Graph& graph, const Registry& registry, const Analysis& analysis,
                       const LayerArithmetic& arithmetic) {
    if (!hasQuantisedValues(graph))
        return false;
    const QuantisedGraph source(graph, registry, analysis);
    std::set<NodeId> bypassed;
    for (const NodeId id : analysis.order) {
        const std::optional<WeightedLayer> layer = weightedLayerAt(source.graph(), registry, analysis, id);
        const Node* input = layer ? source.producer(layer->node, 0, "DequantizeLinear") : nullptr;
        const std::optional<ByteGrid> grid = source.gridOf(input);
        if (!layer || !grid || grid->element != ElementType::U8 ||
            !suitsNarrowKernels(contextOf(source.graph(), registry, analysis, id), grid->zero != 0))
            continue;
        const std::optional<ops::ByteWeights> weights = byteWeightsOf(source, *layer, arithmetic.abilities);
        const std::optional<Tensor> bias = source.constant(layer->node, 2);
        if (!weights || (layer->node.hasInput(2) && !bias))
            continue;
        const NodeWriter writer(graph, registry, layer->node);
        multiplyInBytes(
            graph, registry, *layer,
            {input->inputs[0],
             writer.constant("input_scale", Tensor::fromValues(ElementType::F32, {}, {grid->scale})),
             writer.constant("input_zero", byteScalar(grid->zero))},
            *weights, bias);
        bypassed.insert({input->id, layer->node.wire(1)->node});
    }
    removeUnread(graph, bypassed);
    return !bypassed.empty();
}

} // namespace ty
