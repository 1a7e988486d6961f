#include "engine/quantise/int8_converter.h"

#include "engine/edit/node_expressions.h"
#include "engine/ir/bypass.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/ops/builtin.h"
#include "engine/passes/autodiff/training.h"
#include "engine/passes/passes.h"
#include "engine/passes/precision/quantisers.h"
#include "engine/passes/specialise.h"
#include "engine/quantise/bias_correction.h"
#include "engine/quantise/smoothing.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// The quantised model is exported, so its opset is raised only as far as per-axis scales require.
NodeBuilder quantiserBuilder(Graph& graph, const Node& origin) {
    constexpr int opsetOfScalesByAxis = 13;
    return {graph, builtinOperators(), origin, opsetOfScalesByAxis};
}

/// Exporters often pass weights through an Identity or a Transpose.
void bindConstantParameters(Rewriter& rewriter, const Node& node) {
    if (!rewriter.traitsOf(node).hasLowPrecisionForm() && !node.is("BatchNormalization"))
        return;
    for (const int port : node.wiredPorts()) {
        if (const std::optional<Tensor> constant =
                port > 0 ? rewriter.constantOn(node, port) : std::nullopt) {
            const Binding bound = rewriter.builderFor(node).constant(std::to_string(port), *constant);
            rewriter.update(node.id, [&](Node& layer) { layer.setInput(port, bound); });
        }
    }
}

void keepWhatOutputsNeed(Graph& graph) {
    std::vector<NodeId> outputs;
    for (const Node* output : graph.nodesOf(own::output))
        outputs.push_back(output->id);
    if (outputs.empty())
        fail("the model has no output");
    keepOnly(graph, neededBy(graph, outputs));
}

Analysis checkedTopLevel(const Graph& graph) {
    Analysis analysis = analyzeTopLevel(graph, builtinOperators());
    requireNoErrors(graph, analysis);
    return analysis;
}

bool hasAttention(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [](const Node& node) {
        return (node.is("MatMul") || node.is("Einsum")) && node.wire(0) && node.wire(1);
    });
}

/// A MatMul has no bias, so exporters follow it with an Add.
std::optional<InputRef> addedBiasOf(const Rewriter& matcher, const WeightedLayer& layer) {
    const Node* sum = layer.node.is("MatMul") ? matcher.onlyReaderOf(layer.node, "Add") : nullptr;
    if (!sum)
        return std::nullopt;
    const int port = portNotReading(*sum, layer.node);
    const Tensor* bias = matcher.boundTensor(*sum, port);
    return bias && bias->extents() == Extents{layer.channels()} ? std::optional(InputRef{sum->id, port})
                                                                : std::nullopt;
}

/// Adds a QuantizeLinear and a DequantizeLinear, which round the value to the range's 256 levels.
Value fakeQuantised(Graph& graph, Value value, const CalibratedRange& range) {
    const NodeBuilder builder = quantiserBuilder(graph, graph.node(value.node));
    const Binding scale = builder.constant("scale", Tensor::fromValues(ElementType::F32, {}, {range.scale}));
    const Binding zero = builder.constant("zero", u8Scalar(range.zero));
    return builder.add("dequantised", "DequantizeLinear",
                       {builder.add("quantised", "QuantizeLinear", {value, scale, zero}), scale, zero});
}

NodeId addTwin(Graph& graph, NodeId id, Source input) {
    Node twin = graph.node(id);
    twin.name += "_twin";
    twin.outputs = Texts(1);
    twin.setInput(0, std::move(input));
    return graph.add(std::move(twin));
}

} // namespace

Graph preparedForQuantising(Graph graph) {
    for (const Node& node : graph.nodes()) {
        if (const QuantisedRole role = builtinOperators().traitsOf(node).quantised;
            role != QuantisedRole::None && role != QuantisedRole::IntegerLayer)
            fail("the model is quantised already, as {} shows; start from the f32 model", node.name);
    }
    graph = withoutF32Marks(std::move(graph));
    leaveTrainingMode(graph);
    applyBypasses(graph);
    inlineModules(graph);
    // The ranges and the rounded weights suit only this network.
    graph.setSettings({});
    dropOverriddenExpressions(graph, builtinOperators());
    keepWhatOutputsNeed(graph);
    Rewriter(graph, builtinOperators(), checkedTopLevel(graph)).apply(bindConstantParameters);
    for (const NodeId id : graph.nodeIds())
        graph.update(id, [](Node& node) { node.sizesParameters = false; });
    keepWhatOutputsNeed(graph);
    for (const Pattern pattern : {removeIdentities, simplifyGemm, fuseBatchNorm})
        Rewriter(graph, builtinOperators(), checkedTopLevel(graph)).apply(pattern);
    graph.removeUnusedWeights();
    return graph;
}

Int8Converter::Int8Converter(Graph prepared, const std::set<NodeId>& kept, const QuantiseChoices& choices)
    : graph_(std::move(prepared)),
      largestWeightStep_(choices.largestQuantisedWeight),
      correctsBias_(choices.correctsBias) {
    for (const Node& node : graph_.nodes()) {
        if (std::ranges::any_of(node.origins(), [&](NodeId id) { return kept.contains(id); }))
            kept_.insert(node.id);
    }
    const bool productsAreDynamic = choices.productsAreDynamic.value_or(hasAttention(graph_));
    const Analysis analysis = checkedTopLevel(graph_);
    const Readers readers(graph_);
    const Rewriter matcher(graph_, builtinOperators(), analysis);
    for (const NodeId id : analysis.order) {
        if (const std::optional<Embedding> embedding = asEmbedding(graph_, graph_.node(id));
            embedding && !embedding->node.gate) {
            const Tensor& table = graph_.weights().at(embedding->table).tensor;
            if (table.element() == ElementType::F32 && isAllFinite(table))
                embeddings_.push_back(*embedding);
        }
        const std::optional<WeightedLayer> layer = asWeightedLayer(matcher, graph_.node(id));
        if (!layer || layer->node.wiredPorts() != std::vector{0})
            continue;
        const Tensor weights = *graph_.boundTensor(layer->node, 1);
        const Tensor* bias = graph_.boundTensor(layer->node, 2);
        if (!isAllFinite(weights) || (bias && !isAllFinite(*bias)))
            fail("{}: its weights are not all finite", layer->node.name);
        const bool isConvolution = layer->node.is("Conv");
        layers_.push_back({*layer, weights, bias ? std::optional(*bias) : std::nullopt,
                           productsAreDynamic && !isConvolution,
                           isConvolution ? afterActivation(id, readers) : Value{id, 0},
                           addedBiasOf(matcher, *layer)});
    }
    for (const Layer& layer : layers_) {
        if (layer.isDynamic)
            widenPeaks(layer.weights, 1 - layer.layer.channelAxis, weightPeaks_[*layer.layer.node.wire(0)]);
    }
    if (layers_.empty() && embeddings_.empty())
        fail("the model has no convolution or matrix product with f32 weights, so there is nothing to "
             "quantise");
    keepTiedEmbeddings();
    findResults();
}

Int8Converter Int8Converter::keeping(const KeptLayers& layers) const {
    Int8Converter other = *this;
    for (const std::string& name : layers | std::views::keys)
        other.kept_.insert(graph_.findNode(name)->id);
    other.keepTiedEmbeddings();
    other.findResults();
    return other;
}

/// Where another node needs a table in f32, an int8 copy would only add to the size.
void Int8Converter::keepTiedEmbeddings() {
    std::set<NodeId> converted;
    for (const Layer& layer : layers_)
        converted.insert(layer.layer.node.id);
    for (const Embedding& embedding : embeddings_)
        converted.insert(embedding.node.id);
    for (const Embedding& embedding : embeddings_) {
        const Source table = Binding{embedding.table};
        if (std::ranges::any_of(graph_.nodes(), [&](const Node& node) {
                return (!converted.contains(node.id) || kept_.contains(node.id)) &&
                       std::ranges::count(node.inputs, table) > 0;
            }))
            kept_.insert(embedding.node.id);
    }
}

Value Int8Converter::afterActivation(NodeId id, const Readers& readers) const {
    const std::vector<InputRef>& next = readers.of({id, 0});
    if (next.size() != 1 || next[0].port != 0 || kept_.contains(next[0].node))
        return {id, 0};
    const Node& reader = graph_.node(next[0].node);
    return {builtinOperators().traitsOf(reader).int8 == Int8Rule::MergesIntoQuantiser ? reader.id : id, 0};
}

/// Runtimes turn a convolution, a sum or a pool into int8 only when its result is quantised too.
void Int8Converter::findResults() {
    results_.clear();
    for (const Layer& layer : layers_) {
        if (layer.layer.node.is("Conv") && !kept_.contains(layer.layer.node.id))
            results_.emplace(layer.result, layer.result);
    }
    const Readers readers(graph_);
    for (const NodeId id : topologicalOrder(graph_)) {
        const Node& node = graph_.node(id);
        const std::vector<Value> inputs = node.wires();
        if (kept_.contains(id) || node.outputCount() != 1 || std::ssize(inputs) != node.inputCount() ||
            !std::ranges::all_of(inputs, [&](Value input) { return results_.contains(input); }))
            continue;
        const Int8Rule rule = builtinOperators().traitsOf(node).int8;
        if (rule == Int8Rule::CommutesWithQuantiser)
            results_.emplace(Value{id, 0}, results_.at(inputs[0]));
        else if (rule == Int8Rule::Requantises)
            results_.emplace(afterActivation(id, readers), afterActivation(id, readers));
    }
}

CalibrationRequest Int8Converter::valuesToCalibrate() const {
    CalibrationRequest request;
    for (const Layer& layer : layers_) {
        const Value input = *layer.layer.node.wire(0);
        (layer.layer.node.is("Conv") ? request.channels : request.features).insert(input);
        if (!layer.isDynamic)
            request.ranges.insert({input, layer.result});
    }
    for (const auto& [result, quantisedValue] : results_)
        request.ranges.insert(quantisedValue);
    return request;
}

std::vector<QuantisedLayer> Int8Converter::forms(const CalibratedRanges& ranges) const {
    std::vector<QuantisedLayer> forms;
    forms.reserve(embeddings_.size() + layers_.size());
    for (const Embedding& embedding : embeddings_)
        forms.push_back(
            {embedding.node.name, kept_.contains(embedding.node.id) ? LayerForm::Kept : LayerForm::Rows});
    for (const Layer& layer : layers_)
        forms.push_back({layer.layer.node.name, formOf(layer, ranges)});
    return forms;
}

LayerForm Int8Converter::formOf(const Layer& layer, const CalibratedRanges& ranges) const {
    if (kept_.contains(layer.layer.node.id))
        return LayerForm::Kept;
    if (layer.isDynamic)
        return LayerForm::Dynamic;
    return ranges.contains(layer.result) ? LayerForm::Static : LayerForm::Unreached;
}

/// Returns the layer's own bias. One that an Add holds is corrected in the graph, unless `id` is a twin's.
std::optional<Tensor> Int8Converter::correctBias(Graph& graph, const Layer& layer, NodeId id,
                                                 const Tensor& weights, const ops::Int8Weights& rounded,
                                                 std::span<const double> meanInputs) const {
    if (!correctsBias_ || meanInputs.empty())
        return layer.bias;
    if (layer.bias)
        return correctedBias(*layer.bias, layer.layer, weights, rounded, meanInputs);
    if (layer.addedBias && id == layer.layer.node.id) {
        const Node& sum = graph_.node(layer.addedBias->node);
        const Tensor bias = correctedBias(*graph_.boundTensor(sum, layer.addedBias->port), layer.layer,
                                          weights, rounded, meanInputs);
        graph.connect(*layer.addedBias, quantiserBuilder(graph, sum).constant("bias", bias));
    }
    return std::nullopt;
}

void Int8Converter::quantiseEmbedding(Graph& graph, const Embedding& embedding, NodeId id,
                                      std::map<std::string, Int8Table>& tables) const {
    const NodeBuilder builder = quantiserBuilder(graph, graph.node(id));
    if (!tables.contains(embedding.table))
        tables[embedding.table] = quantiseTable(builder, graph_.weights().at(embedding.table).tensor);
    builder.replaceOrigin(lookUpInInt8(builder, tables.at(embedding.table), embedding.ids));
}

void Int8Converter::quantiseDynamically(Graph& graph, const Layer& layer, NodeId id,
                                        const CalibratedRanges& ranges,
                                        std::map<Value, Int8Input>& inputs) const {
    const Value source = *layer.layer.node.wire(0);
    const std::vector<double> factors =
        ranges.contains(source) ? smoothingFactors(ranges.at(source).featurePeaks, weightPeaks_.at(source))
                                : std::vector<double>();
    WeightedLayer current = layer.layer;
    current.node = graph.node(id);
    const Value read = *current.node.wire(0);
    const NodeBuilder builder = quantiserBuilder(graph, current.node);
    if (!inputs.contains(read)) {
        const Tensor inverses = Tensor::generate(ElementType::F32, {std::ssize(factors)},
                                                 [&](std::int64_t at) { return 1 / factors[at]; });
        inputs[read] = quantiseInEachRun(
            builder, factors.empty()
                         ? read
                         : builder.add("smoothed", "Mul", {read, builder.constant("smoothing", inverses)}));
    }
    const int channelAxis = layer.layer.channelAxis;
    const Tensor weights =
        factors.empty() ? layer.weights : scaledAlong(layer.weights, 1 - channelAxis, factors);
    const ops::Int8Weights rounded = ops::quantiseWeights(weights, channelAxis, largestWeightStep_);
    std::vector<double> means =
        ranges.contains(source) ? meanInputsOf(layer.layer, ranges.at(source)) : std::vector<double>();
    std::ranges::transform(means, factors, means.begin(), std::divides());
    builder.replaceOrigin(multiplyInInt8(builder, current, inputs.at(read), rounded,
                                         correctBias(graph, layer, id, weights, rounded, means)));
}

/// The bias is stored as i32, with the product of the input's and the weights' scales as its scale.
void Int8Converter::quantiseStatically(Graph& graph, const Layer& layer, const Node& node, float inputScale,
                                       const CalibratedRange& input) const {
    constexpr double largestBiasStep = 1 << 30;
    const std::int64_t channels = layer.layer.channels();
    std::vector<double> leastScales(channels);
    for (std::int64_t at = 0; layer.bias && at < channels; ++at)
        leastScales[at] = std::abs(layer.bias->at(at)) / inputScale / largestBiasStep;
    const ops::Int8Weights weights =
        ops::quantiseWeights(layer.weights, layer.layer.channelAxis, largestWeightStep_, leastScales);
    const NodeBuilder builder = quantiserBuilder(graph, node);
    const auto dequantised = [&](const std::string& name, const Tensor& steps, const Tensor& scales,
                                 std::int64_t axis) {
        const Tensor zeros = Tensor::generate(steps.element(), {channels}, [](std::int64_t) { return 0; });
        return builder.add(name, "DequantizeLinear",
                           {builder.constant(name, steps), builder.constant(name + "_scales", scales),
                            builder.constant(name + "_zeros", zeros)},
                           {{"axis", axis}});
    };
    graph.connect({node.id, 1},
                  dequantised("weight_steps", weights.bytes, weights.scales, layer.layer.channelAxis));
    const std::optional<Tensor> bias =
        correctBias(graph, layer, node.id, layer.weights, weights, meanInputsOf(layer.layer, input));
    if (!bias)
        return;
    const Tensor scales = Tensor::generate(
        ElementType::F32, {channels}, [&](std::int64_t at) { return weights.scales.at(at) * inputScale; });
    const Tensor steps = Tensor::generate(ElementType::I32, {channels}, [&](std::int64_t at) {
        return std::round(bias->at(at) / scales.at(at));
    });
    graph.connect({node.id, 2}, dequantised("bias_steps", steps, scales, 0));
}

Graph Int8Converter::quantised(const CalibratedRanges& ranges) const {
    Graph graph = graph_;
    std::map<Value, Value> rounded;
    const auto rangeOf = [&](Value value) -> const CalibratedRange& {
        return ranges.at(results_.contains(value) ? results_.at(value) : value);
    };
    const auto round = [&](InputRef inputRef, Value value) {
        if (!rounded.contains(value))
            rounded.emplace(value, fakeQuantised(graph, value, rangeOf(value)));
        graph.connect(inputRef, rounded.at(value));
    };
    const Readers readers(graph_);
    for (const auto& [result, quantisedValue] : results_) {
        for (const InputRef& reader : readers.of(result)) {
            if (ranges.contains(quantisedValue) && !kept_.contains(reader.node) &&
                !graph_.node(reader.node).is(own::output))
                round(reader, result);
        }
    }
    std::map<Value, Int8Input> dynamicInputs;
    for (const Layer& layer : layers_) {
        const Node& node = layer.layer.node;
        if (formOf(layer, ranges) == LayerForm::Static) {
            round({node.id, 0}, *node.wire(0));
            quantiseStatically(graph, layer, node, rangeOf(*node.wire(0)).scale, ranges.at(*node.wire(0)));
        } else if (formOf(layer, ranges) == LayerForm::Dynamic) {
            quantiseDynamically(graph, layer, node.id, ranges, dynamicInputs);
        }
    }
    std::map<std::string, Int8Table> tables;
    for (const Embedding& embedding : embeddings_) {
        if (!kept_.contains(embedding.node.id))
            quantiseEmbedding(graph, embedding, embedding.node.id, tables);
    }
    graph.removeUnusedWeights();
    return graph;
}

Graph Int8Converter::withTwins(const CalibratedRanges& ranges, std::map<Value, Original>& twins) const {
    Graph graph = graph_;
    std::map<std::string, Int8Table> tables;
    for (const Embedding& embedding : embeddings_) {
        const NodeId twin = addTwin(graph, embedding.node.id, embedding.node.source(0));
        quantiseEmbedding(graph, embedding, twin, tables);
        twins[{twin, 0}] = {embedding.node.name, {embedding.node.id, 0}};
    }
    std::map<Value, Int8Input> dynamicInputs;
    for (const Layer& layer : layers_) {
        const Node& node = layer.layer.node;
        const Value input = *node.wire(0);
        if (layer.isDynamic) {
            const NodeId twin = addTwin(graph, node.id, input);
            quantiseDynamically(graph, layer, twin, ranges, dynamicInputs);
            twins[{twin, 0}] = {node.name, layer.result};
        } else if (ranges.contains(layer.result)) {
            Value twin{addTwin(graph, node.id, fakeQuantised(graph, input, ranges.at(input))), 0};
            quantiseStatically(graph, layer, Node(graph.node(twin.node)), ranges.at(input).scale,
                               ranges.at(input));
            if (layer.result.node != node.id)
                twin.node = addTwin(graph, layer.result.node, twin);
            if (node.is("Conv"))
                twin = fakeQuantised(graph, twin, ranges.at(layer.result));
            twins[twin] = {node.name, layer.result};
        }
    }
    return graph;
}

} // namespace ty
