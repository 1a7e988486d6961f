// Before: y = Conv(x, w, b)
// After, in bf16: y = Add(Cast(Conv(Cast(x), w rounded)), b)
// After, in int8: y = Add(Mul(Cast(ConvInteger(DynamicQuantizeLinear(x), w in bytes)), scales), b)

#include "engine/ir/portable_kernel.h"
#include "engine/ops/narrow_layer.h"
#include "engine/passes/passes.h"
#include "engine/passes/weighted_layers.h"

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
void multiplyInBf16(Graph& graph, const Registry& registry, const WeightedLayer& layer, const Tensor& weights,
                    const std::optional<Tensor>& bias, bool hasKernels, std::map<Value, Value>& narrowed) {
    const NodeWriter writer(graph, registry, layer.node);
    const auto [input, isNew] = narrowed.try_emplace(*layer.node.wire(0));
    if (isNew)
        input->second = writer.cast("input", input->first, ElementType::BF16);
    const Value operand =
        hasKernels ? input->second : writer.cast("rounded", input->second, ElementType::F32);
    const Binding rounded = writer.constant(
        "bf16", roundedToBf16(registry, weights, hasKernels ? ElementType::BF16 : ElementType::F32));
    Value last = writer.add("sums", layer.node.op, {operand, rounded}, layer.node.attributes);
    if (hasKernels)
        last = writer.cast("floats", last, ElementType::F32);
    if (bias)
        last = writer.add("biased", "Add", {last, writer.constant("bias", alongChannels(layer, *bias))});
    writer.becomes(last);
}

} // namespace

bool lowerPrecision(Graph& graph, const Registry& registry, const Analysis& analysis,
                    const LayerArithmetic& arithmetic) {
    if (arithmetic.precision == Precision::F32)
        return false;
    const Graph before = graph;
    std::map<Value, Value> narrowed;
    std::map<Value, ByteInput> quantised;
    for (const NodeId id : analysis.order) {
        const std::optional<WeightedLayer> layer = weightedLayerAt(before, registry, analysis, id);
        // A depthwise layer waits for memory, so converting its input would cost more than it saves.
        if (!layer || layer->isDepthwise())
            continue;
        const std::optional<Tensor> weights = constantOn(before, registry, layer->node, 1);
        const std::optional<Tensor> bias = constantOn(before, registry, layer->node, 2);
        if (!weights || (layer->node.hasInput(2) && !bias))
            continue;
        const NarrowAbilities& abilities = arithmetic.abilities;
        const bool isBf16 = arithmetic.precision == Precision::Bf16;
        const bool hasKernel = suitsNarrowKernels(contextOf(before, registry, analysis, id), !isBf16);
        if (isBf16)
            multiplyInBf16(graph, registry, *layer, *weights, bias, hasKernel && abilities.hasBf16Kernels,
                           narrowed);
        else if (hasKernel && isAllFinite(*weights))
            multiplyInBytes(
                graph, registry, *layer, quantisedInEachRun(graph, registry, layer->node, quantised),
                ops::quantiseWeights(*weights, layer->channelAxis, abilities.largestWeightStep()), bias);
    }
    return !narrowed.empty() || !quantised.empty();
}

} // namespace ty
