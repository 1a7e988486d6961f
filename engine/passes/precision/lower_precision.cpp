// Before: y = Conv(x, w, b)
// After, in bf16: y = Add(Cast(Conv(Cast(x), w rounded)), b)
// After, in int8: y = Add(Mul(Cast(ConvInteger(DynamicQuantizeLinear(x), w in int8)), scales), b)

#include "engine/ir/portable_kernel.h"
#include "engine/ops/common/low_precision_layer.h"
#include "engine/passes/passes.h"
#include "engine/passes/precision/weighted_layers.h"

namespace ty {
namespace {

Tensor castConstant(const Registry& registry, const Tensor& tensor, ElementType to) {
    const Node cast{.op = "Cast",
                    .attributes = {{"to", std::int64_t{traitsOf(to).onnxCode}}},
                    .inputs = {Binding()},
                    .outputs = Texts(1)};
    return evaluate({cast, registry.get("Cast"), {ValueFacts{tensor.type(), tensor}}}).front();
}

Tensor roundedToBf16(const Registry& registry, const Tensor& weights, ElementType storedAs) {
    return Tensor::deferred({storedAs, weights.type().shape},
                            std::format("bf16 as {} {}", nameOf(storedAs), weights.contentHash()),
                            [=, &registry](std::byte* data) {
                                const Tensor rounded = castConstant(
                                    registry, castConstant(registry, weights, ElementType::BF16), storedAs);
                                std::ranges::copy(rounded.bytes(), data);
                            });
}

/// Without kernels for bf16, the operands are rounded to it and multiplied in f32.
Value multiplyInBf16(Rewriter& rewriter, const WeightedLayer& layer, const Tensor& weights,
                     const std::optional<Tensor>& bias, bool hasKernels) {
    const NodeBuilder builder = rewriter.builderFor(layer.node);
    const Value source = *layer.node.wire(0);
    const Value input =
        rewriter.oncePer(source, [&] { return builder.cast("input", source, ElementType::BF16); });
    const Value operand = hasKernels ? input : builder.cast("rounded", input, ElementType::F32);
    const Binding rounded =
        builder.constant("bf16", roundedToBf16(rewriter.registry(), weights,
                                               hasKernels ? ElementType::BF16 : ElementType::F32));
    Value last = builder.add("sums", layer.node.op, {operand, rounded}, layer.node.attributes);
    if (hasKernels)
        last = builder.cast("floats", last, ElementType::F32);
    if (bias)
        last = builder.add("biased", "Add", {last, builder.constant("bias", alongChannels(layer, *bias))});
    return last;
}

} // namespace

void lowerPrecision(Rewriter& rewriter, const Node& node) {
    const auto& [precision, support] = rewriter.arithmetic();
    const std::optional<WeightedLayer> layer =
        precision == Precision::F32 ? std::nullopt : asWeightedLayer(rewriter, node);
    // A depthwise layer is memory-bound, so converting its input would cost more than it saves.
    if (!layer || layer->isDepthwise())
        return;
    const std::optional<Tensor> weights = rewriter.constantOn(node, 1);
    const std::optional<Tensor> bias = rewriter.constantOn(node, 2);
    if (!weights || (node.hasInput(2) && !bias))
        return;
    const bool hasKernel = suitsLowPrecisionKernels(rewriter.contextOf(node), precision == Precision::Int8);
    if (precision == Precision::Bf16) {
        rewriter.replace(
            node, multiplyInBf16(rewriter, *layer, *weights, bias, hasKernel && support.hasBf16Kernels));
    } else if (hasKernel && isAllFinite(*weights)) {
        const NodeBuilder builder = rewriter.builderFor(node);
        const Int8Input input =
            rewriter.oncePer(*node.wire(0), [&] { return quantiseInEachRun(builder, node.source(0)); });
        rewriter.replace(node, multiplyInInt8(builder, *layer, input,
                                              ops::quantiseWeights(*weights, layer->channelAxis,
                                                                   support.largestQuantisedWeight()),
                                              bias));
    }
}

} // namespace ty
