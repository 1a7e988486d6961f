#include "engine/passes/precision/weighted_layers.h"

#include "engine/core/text.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

bool isPlainLinear(const NodeContext& layer, std::int64_t channels) {
    if (layer.flag("transA") || layer.real("alpha") != 1)
        return false;
    return !layer.has(2) || (layer.real("beta") == 1 && isConcrete(layer.type(2)) &&
                             paddedToRank(layer.extents(2), 2) == Extents{1, channels});
}

} // namespace

std::optional<WeightedLayer> asWeightedLayer(const Rewriter& rewriter, const Node& node) {
    if (!rewriter.traitsOf(node).hasLowPrecisionForm() || node.gate || !node.wire(0) ||
        !rewriter.factsOf(node).canRun())
        return std::nullopt;
    const NodeContext context = rewriter.contextOf(node);
    if (!context.has(1) || context.element(1) != ElementType::F32 || !isConcrete(context.type(1)) ||
        elementCount(context.extents(1)) == 0)
        return std::nullopt;
    const Extents weights = context.extents(1);
    if (context.traits().isConvolution())
        return WeightedLayer{node, weights, 0, context.integer("group")};
    const WeightedLayer layer{node, weights, node.is("Gemm") && context.flag("transB") ? 0 : 1};
    const bool isPlain =
        weights.size() == 2 && (node.is("MatMul") || isPlainLinear(context, layer.channels()));
    return isPlain ? std::optional(layer) : std::nullopt;
}

Int8Input quantiseInEachRun(const NodeBuilder& builder, const Source& input) {
    const NodeId id = builder.add("input", "DynamicQuantizeLinear", {input}).node;
    return {Value{id, 0}, Value{id, 1}, Value{id, 2}};
}

Tensor alongChannels(const WeightedLayer& layer, const Tensor& values) {
    Extents extents(layer.node.is("Conv") ? layer.weights.size() - 1 : 1, 1);
    extents[0] = values.size();
    return Tensor::fromBytes(values.element(), extents, values.bytes());
}

Value multiplyInInt8(const NodeBuilder& builder, const WeightedLayer& layer, const Int8Input& input,
                     const ops::Int8Weights& weights, const std::optional<Tensor>& bias) {

    const bool isConvolution = layer.node.is("Conv");
    const Binding bytes = builder.constant("bytes", isConvolution || layer.channelAxis == 1
                                                        ? weights.bytes
                                                        : ops::transposedInt8(weights.bytes));
    const Value scales = builder.add(
        "scales", "Mul", {input.scale, builder.constant("scales", alongChannels(layer, weights.scales))});
    const Value sums = builder.add("sums", isConvolution ? "ConvInteger" : "MatMulInteger",
                                   {input.bytes, bytes, input.zero}, layer.node.attributes);
    Value last = builder.add("scaled", "Mul", {builder.cast("floats", sums, ElementType::F32), scales});
    if (bias)
        last = builder.add("biased", "Add", {last, builder.constant("bias", alongChannels(layer, *bias))});
    return last;
}

bool isAllFinite(const Tensor& floats) {
    return std::ranges::all_of(floats.values<float>(), [](float value) { return std::isfinite(value); });
}

} // namespace ty
