// Before: y = Conv(Dequantize(q), Dequantize(w), b)
// After:  y = Add(Mul(Cast(ConvInteger(q, w)), scales), b)
//
// A layer whose products could saturate on this processor, or whose shape oneDNN computes wrongly, is left as
// it is, to run in f32.

#include "engine/ops/common/low_precision_layer.h"
#include "engine/passes/passes.h"
#include "engine/passes/precision/quantisers.h"
#include "engine/passes/precision/weighted_layers.h"

namespace ty {
namespace {

std::optional<ops::Int8Weights> int8WeightsOf(const Rewriter& rewriter, const WeightedLayer& layer) {
    const Node* node = rewriter.producerOf(layer.node, 1, "DequantizeLinear");
    if (!node)
        return std::nullopt;
    const std::optional<Tensor> bytes = rewriter.constantOn(*node, 0);
    const std::optional<Tensor> scales = rewriter.constantOn(*node, 1);
    const std::optional<Tensor> zeros = rewriter.constantOn(*node, 2);
    if (!bytes || !scales || (node->hasInput(2) && !zeros) || scales->element() != ElementType::F32 ||
        !isEightBitInteger(bytes->element()))
        return std::nullopt;
    const auto* stated = attributeOf<std::int64_t>(*node, "axis");
    const std::int64_t rank = std::ssize(layer.weights);
    const bool isByChannel =
        scales->extents().size() == 1 && ((stated ? *stated : 1) + rank) % rank == layer.channelAxis;
    if (scales->size() != 1 && !isByChannel)
        return std::nullopt;
    const auto centred = ops::centredWeights(*bytes, zeros ? &*zeros : nullptr, layer.channelAxis,
                                             rewriter.arithmetic().support);
    return centred ? std::optional(ops::Int8Weights{*centred, *scales}) : std::nullopt;
}

} // namespace

void lowerQuantisedLayers(Rewriter& rewriter, const Node& node) {
    const std::optional<WeightedLayer> layer = asWeightedLayer(rewriter, node);
    const Node* input = layer ? rewriter.producerOf(node, 0, "DequantizeLinear") : nullptr;
    const std::optional<QuantisationParameters> parameters = parametersOf(rewriter, input);
    if (!layer || !parameters || parameters->element != ElementType::U8 ||
        !suitsLowPrecisionKernels(rewriter.contextOf(node), parameters->zero != 0))
        return;
    const std::optional<ops::Int8Weights> weights = int8WeightsOf(rewriter, *layer);
    const std::optional<Tensor> bias = rewriter.constantOn(node, 2);
    if (!weights || (node.hasInput(2) && !bias))
        return;
    const NodeBuilder builder = rewriter.builderFor(node);
    const Int8Input bytes{
        input->source(0),
        builder.constant("input_scale", Tensor::fromValues(ElementType::F32, {}, {parameters->scale})),
        builder.constant("input_zero", u8Scalar(parameters->zero))};
    rewriter.replace(node, multiplyInInt8(builder, *layer, bytes, *weights, bias));
    rewriter.removeIfUnread(*input);
    rewriter.removeIfUnread(rewriter.original().node(node.wire(1)->node));
}

} // namespace ty
