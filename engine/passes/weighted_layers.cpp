#include "engine/passes/weighted_layers.h"

#include "engine/core/text.h"
#include "engine/ir/portable_kernel.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

std::optional<Tensor> constantWithin(const Graph& graph, const Registry& registry, const Node& node, int port,
                                     int nodesLeft) {
    if (const Tensor* bound = graph.boundTensor(node, port))
        return *bound;
    const Value* value = node.wire(port);
    if (!value || nodesLeft == 0)
        return std::nullopt;
    const Node& producer = graph.node(value->node);
    const Operator* definition = registry.find(producer);
    if (!definition || !definition->kernel || definition->isRandom || producer.gate)
        return std::nullopt;
    std::vector<std::optional<ValueFacts>> inputs(producer.inputs.size());
    for (int at = 0; at < producer.inputCount(); ++at) {
        if (!producer.hasInput(at))
            continue;
        const std::optional<Tensor> input = constantWithin(graph, registry, producer, at, nodesLeft - 1);
        if (!input)
            return std::nullopt;
        inputs[at] = {input->type(), input};
    }
    return blaming(producer.name, [&] { return evaluate({producer, *definition, inputs}).at(value->port); });
}

bool isPlainLinear(const NodeContext& layer, std::int64_t channels) {
    if (layer.flag("transA") || layer.real("alpha") != 1)
        return false;
    return !layer.has(2) || (layer.real("beta") == 1 && isConcrete(layer.type(2)) &&
                             paddedToRank(layer.extents(2), 2) == Extents{1, channels});
}

} // namespace

std::optional<Tensor> constantOn(const Graph& graph, const Registry& registry, const Node& node, int port) {
    constexpr int mostNodes = 4;
    return constantWithin(graph, registry, node, port, mostNodes);
}

std::optional<WeightedLayer> weightedLayerAt(const Graph& graph, const Registry& registry,
                                             const Analysis& analysis, NodeId id) {
    const Node& node = graph.node(id);
    if ((!node.is("Conv") && !node.is("Gemm") && !node.is("MatMul")) || node.gate || !node.wire(0) ||
        !analysis.of(id).canRun())
        return std::nullopt;
    const NodeContext context = contextOf(graph, registry, analysis, id);
    if (!context.has(1) || context.element(1) != ElementType::F32 || !isConcrete(context.type(1)) ||
        elementCount(context.extents(1)) == 0)
        return std::nullopt;
    const Extents weights = context.extents(1);
    if (node.is("Conv"))
        return WeightedLayer{node, weights, 0, context.integer("group")};
    const WeightedLayer layer{node, weights, node.is("Gemm") && context.flag("transB") ? 0 : 1};
    const bool isPlain =
        weights.size() == 2 && (node.is("MatMul") || isPlainLinear(context, layer.channels()));
    return isPlain ? std::optional(layer) : std::nullopt;
}

Binding NodeWriter::constant(const std::string& suffix, const Tensor& tensor) const {
    const std::string name = unusedName(origin_.name + "." + suffix, [this](const std::string& taken) {
        return graph_.weights().contains(taken);
    });
    graph_.setWeight(name, {tensor});
    return {name};
}

Value NodeWriter::add(const std::string& suffix, std::string_view op, std::vector<Source> inputs,
                      Attributes attributes) const {
    constexpr int opsetOfScalesByAxis = 13;
    const Operator& definition = registry_.get(op);
    std::erase_if(attributes, [&](const auto& entry) { return !definition.attribute(entry.first); });
    const int opset = origin_.domain.empty() ? origin_.opset : defaultOpset;
    return {graph_.add({.name = origin_.name + "_" + suffix,
                        .op = definition.type,
                        .domain = definition.domain,
                        .opset = std::max(opset, opsetOfScalesByAxis),
                        .attributes = std::move(attributes),
                        .inputs = std::move(inputs),
                        .outputs = Texts(op == "DynamicQuantizeLinear" ? definition.outputs.size() : 1),
                        .parent = origin_.parent,
                        .standsFor = origin_.origins()}),
            0};
}

Value NodeWriter::cast(const std::string& suffix, const Source& source, ElementType to) const {
    return add(suffix, "Cast", {source}, {{"to", std::int64_t{traitsOf(to).onnxCode}}});
}

void NodeWriter::becomes(Value last) const {
    const Node giver = graph_.node(last.node);
    graph_.update(origin_.id, [&](Node& node) {
        node.op = giver.op;
        node.domain = giver.domain;
        node.opset = giver.opset;
        node.attributes = giver.attributes;
        node.inputs = giver.inputs;
        node.standsFor = giver.standsFor;
    });
    graph_.removeUnread(giver.id);
}

ByteInput quantisedInEachRun(Graph& graph, const Registry& registry, const Node& layer,
                             std::map<Value, ByteInput>& made) {
    const auto [entry, isNew] = made.try_emplace(*layer.wire(0));
    if (isNew) {
        const NodeId id =
            NodeWriter(graph, registry, layer).add("input", "DynamicQuantizeLinear", {entry->first}).node;
        entry->second = {Value{id, 0}, Value{id, 1}, Value{id, 2}};
    }
    return entry->second;
}

Tensor alongChannels(const WeightedLayer& layer, const Tensor& values) {
    Extents extents(layer.node.is("Conv") ? layer.weights.size() - 1 : 1, 1);
    extents[0] = values.size();
    return Tensor::fromBytes(values.element(), extents, values.bytes());
}

void multiplyInBytes(Graph& graph, const Registry& registry, const WeightedLayer& layer,
                     const ByteInput& input, const ops::ByteWeights& weights,
                     const std::optional<Tensor>& bias) {
    const NodeWriter writer(graph, registry, layer.node);
    const bool isConvolution = layer.node.is("Conv");
    const Binding bytes = writer.constant("bytes", isConvolution || layer.channelAxis == 1
                                                       ? weights.bytes
                                                       : ops::transposedBytes(weights.bytes));
    const Value scales = writer.add(
        "scales", "Mul", {input.scale, writer.constant("scales", alongChannels(layer, weights.scales))});
    const Value sums = writer.add("sums", isConvolution ? "ConvInteger" : "MatMulInteger",
                                  {input.bytes, bytes, input.zero}, layer.node.attributes);
    Value last = writer.add("scaled", "Mul", {writer.cast("floats", sums, ElementType::F32), scales});
    if (bias)
        last = writer.add("biased", "Add", {last, writer.constant("bias", alongChannels(layer, *bias))});
    writer.becomes(last);
}

bool isAllFinite(const Tensor& floats) {
    return std::ranges::all_of(floats.values<float>(), [](float value) { return std::isfinite(value); });
}

} // namespace ty
