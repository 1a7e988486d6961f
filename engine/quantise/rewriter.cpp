#include "engine/quantise/rewriter.h"

#include "engine/ir/bypass.h"
#include "engine/ops/builtin.h"
#include "engine/passes/passes.h"
#include "engine/passes/quantised_graph.h"
#include "engine/passes/specialise.h"
#include "engine/quantise/smoothing.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Exporters often pass weights through an Identity or a Transpose.
void bindConstantParameters(Graph& graph) {
    const Graph before = graph;
    for (const Node& node : before.nodes()) {
        if (!node.is("Conv") && !node.is("Gemm") && !node.is("MatMul") && !node.is("BatchNormalization"))
            continue;
        for (const int port : node.wiredPorts()) {
            if (const auto constant =
                    port > 0 ? constantOn(before, builtinOperators(), node, port) : std::nullopt)
                graph.bind({node.id, port}, std::format("{}.{}", node.name, port), {*constant});
        }
    }
}

void keepWhatOutputsNeed(Graph& graph) {
    std::vector<NodeId> outputs;
    for (const Node* output : graph.nodesOf("Output"))
        outputs.push_back(output->id);
    if (outputs.empty())
        fail("the model has no output");
    keepOnly(graph, neededBy(graph, outputs));
}

Analysis checkedTopLevel(const Graph& graph) {
    Analysis analysis = analyze(graph, builtinOperators());
    requireNoErrors(graph, analysis);
    std::erase_if(analysis.order, [&](NodeId id) { return graph.node(id).parent != topLevel; });
    return analysis;
}

bool hasAttention(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [](const Node& node) {
        return (node.is("MatMul") || node.is("Einsum")) && node.wire(0) && node.wire(1);
    });
}

/// A name also stands for all that is inside it.
std::set<NodeId> nodesNamed(const std::map<NodeId, std::string>& names, const Texts& wanted) {
    std::set<NodeId> ids;
    for (const std::string& text : wanted) {
        bool isFound = false;
        for (const auto& [id, name] : names) {
            if (name == text || name.starts_with(text + "/")) {
                ids.insert(id);
                isFound = true;
            }
        }
        if (!isFound)
            fail("there is no node named '{}' to keep in f32", text);
    }
    return ids;
}

/// Adds the two nodes that round a value to its grid.
Value roundedToGrid(Graph& graph, Value value, const Grid& grid) {
    const NodeWriter writer(graph, builtinOperators(), graph.node(value.node));
    const Binding scale = writer.constant("scale", Tensor::fromValues(ElementType::F32, {}, {grid.scale}));
    const Binding zero = writer.constant("zero", byteScalar(grid.zero));
    return writer.add("dequantised", "DequantizeLinear",
                      {writer.add("quantised", "QuantizeLinear", {value, scale, zero}), scale, zero});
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
        if (node.op.find("uantizeLinear") != std::string::npos || node.op.starts_with("QLinear"))
            fail("the model is quantised already, as {} shows; start from the f32 model", node.name);
    }
    applyBypasses(graph);
    inlineModules(graph);
    keepWhatOutputsNeed(graph);
    checkedTopLevel(graph);
    bindConstantParameters(graph);
    for (const NodeId id : graph.nodeIds())
        graph.update(id, [](Node& node) { node.sizesParameters = false; });
    keepWhatOutputsNeed(graph);
    removeIdentities(graph, builtinOperators(), checkedTopLevel(graph));
    simplifyGemm(graph, builtinOperators(), checkedTopLevel(graph));
    foldBatchNorm(graph, builtinOperators(), checkedTopLevel(graph));
    graph.removeUnusedWeights();
    return graph;
}

Int8Rewriter::Int8Rewriter(Graph prepared, const std::map<NodeId, std::string>& names,
                           const QuantiseChoices& choices)
    : graph_(std::move(prepared)), largestWeightStep_(choices.largestWeightStep) {
    const std::set<NodeId> named = nodesNamed(names, choices.keptInF32);
    for (const Node& node : graph_.nodes()) {
        if (std::ranges::any_of(node.origins(), [&](NodeId id) { return named.contains(id); }))
            kept_.insert(node.id);
    }
    const bool productsAreDynamic = choices.productsAreDynamic.value_or(hasAttention(graph_));
    const Analysis analysis = checkedTopLevel(graph_);
    const Readers readers(graph_);
    for (const NodeId id : analysis.order) {
        const std::optional<WeightedLayer> layer = weightedLayerAt(graph_, builtinOperators(), analysis, id);
        if (!layer || layer->node.wiredPorts() != std::vector{0})
            continue;
        const Tensor weights = *graph_.boundTensor(layer->node, 1);
        const Tensor* bias = graph_.boundTensor(layer->node, 2);
        if (!isAllFinite(weights) || (bias && !isAllFinite(*bias)))
            fail("{}: its weights are not all finite", layer->node.name);
        const bool isConvolution = layer->node.is("Conv");
        layers_.push_back({*layer, weights, bias ? std::optional(*bias) : std::nullopt,
                           productsAreDynamic && !isConvolution, kept_.contains(id),
                           isConvolution ? afterActivation(id, readers) : Value{id, 0}});
    }
    for (const Layer& layer : layers_) {
        if (layer.isDynamic)
            widenPeaks(layer.weights, 1 - layer.layer.channelAxis, weightPeaks_[*layer.layer.node.wire(0)]);
    }
    if (layers_.empty())
        fail("the model has no convolution or matrix product with f32 weights, so there is nothing to "
             "quantise");
    findResults();
}

Value Int8Rewriter::afterActivation(NodeId id, const Readers& readers) const {
    const std::vector<Inlet>& next = readers.of({id, 0});
    if (next.size() != 1 || next[0].port != 0 || kept_.contains(next[0].node))
        return {id, 0};
    const Node& reader = graph_.node(next[0].node);
    return {reader.is("Relu") || reader.is("Clip") ? reader.id : id, 0};
}

/// Runtimes turn a convolution, a sum or a pool into int8 only when its result is quantised too.
void Int8Rewriter::findResults() {
    for (const Layer& layer : layers_) {
        if (layer.layer.node.is("Conv") && !layer.isKept)
            results_.emplace(layer.result, layer.result);
    }
    const Readers readers(graph_);
    for (const NodeId id : topologicalOrder(graph_)) {
        const Node& node = graph_.node(id);
        const std::vector<Value> inputs = node.wires();
        if (kept_.contains(id) || node.outputCount() != 1 || std::ssize(inputs) != node.inputCount() ||
            !std::ranges::all_of(inputs, [&](Value input) { return results_.contains(input); }))
            continue;
        if (node.is("MaxPool"))
            results_.emplace(Value{id, 0}, results_.at(inputs[0]));
        else if (node.is("Add") || node.is("Concat"))
            results_.emplace(afterActivation(id, readers), afterActivation(id, readers));
    }
}

std::set<Value> Int8Rewriter::valuesToCalibrate() const {
    std::set<Value> values;
    for (const Layer& layer : layers_) {
        values.insert(*layer.layer.node.wire(0));
        if (!layer.isDynamic)
            values.insert(layer.result);
    }
    for (const auto& [result, gridValue] : results_)
        values.insert(gridValue);
    return values;
}

LayerForm Int8Rewriter::formOf(const Layer& layer, const Grids& grids) {
    if (layer.isKept)
        return LayerForm::Kept;
    if (layer.isDynamic)
        return LayerForm::Dynamic;
    return grids.contains(layer.result) ? LayerForm::Static : LayerForm::Unreached;
}

void Int8Rewriter::quantiseDynamically(Graph& graph, const Layer& layer, NodeId id, const Grids& grids,
                                       std::map<Value, ByteInput>& inputs) const {
    const Value source = *layer.layer.node.wire(0);
    const std::vector<double> factors =
        grids.contains(source) ? smoothingFactors(grids.at(source).featurePeaks, weightPeaks_.at(source))
                               : std::vector<double>();
    WeightedLayer current = layer.layer;
    current.node = graph.node(id);
    const Value read = *current.node.wire(0);
    if (!factors.empty() && !inputs.contains(read)) {
        const NodeWriter writer(graph, builtinOperators(), current.node);
        const Tensor inverses = Tensor::generate(ElementType::F32, {std::ssize(factors)},
                                                 [&](std::int64_t at) { return 1 / factors[at]; });
        Node reader = current.node;
        reader.setInput(0, writer.add("smoothed", "Mul", {read, writer.constant("smoothing", inverses)}));
        inputs[read] = quantisedInEachRun(graph, builtinOperators(), reader, inputs);
    }
    const int channelAxis = layer.layer.channelAxis;
    const Tensor weights =
        factors.empty() ? layer.weights : scaledAlong(layer.weights, 1 - channelAxis, factors);
    multiplyInBytes(graph, builtinOperators(), current,
                    quantisedInEachRun(graph, builtinOperators(), current.node, inputs),
                    ops::quantiseWeights(weights, channelAxis, largestWeightStep_), layer.bias);
}

/// The bias is stored as i32, in steps of the two scales' product.
void Int8Rewriter::quantiseStatically(Graph& graph, const Layer& layer, const Node& node,
                                      const Grid& input) const {
    constexpr double largestBiasStep = 1 << 30;
    const std::int64_t channels = layer.layer.channels();
    const std::optional<Tensor>& bias = layer.bias;
    std::vector<double> leastScales(channels);
    for (std::int64_t at = 0; bias && at < channels; ++at)
        leastScales[at] = std::abs(bias->at(at)) / input.scale / largestBiasStep;
    const ops::ByteWeights weights =
        ops::quantiseWeights(layer.weights, layer.layer.channelAxis, largestWeightStep_, leastScales);
    const NodeWriter writer(graph, builtinOperators(), node);
    const auto dequantised = [&](const std::string& name, const Tensor& steps, const Tensor& scales,
                                 std::int64_t axis) {
        const Tensor zeros = Tensor::generate(steps.element(), {channels}, [](std::int64_t) { return 0; });
        return writer.add(name, "DequantizeLinear",
                          {writer.constant(name, steps), writer.constant(name + "_scales", scales),
                           writer.constant(name + "_zeros", zeros)},
                          {{"axis", axis}});
    };
    graph.connect({node.id, 1},
                  dequantised("weight_steps", weights.bytes, weights.scales, layer.layer.channelAxis));
    if (!bias)
        return;
    const Tensor scales = Tensor::generate(
        ElementType::F32, {channels}, [&](std::int64_t at) { return weights.scales.at(at) * input.scale; });
    const Tensor steps = Tensor::generate(ElementType::I32, {channels}, [&](std::int64_t at) {
        return std::round(bias->at(at) / scales.at(at));
    });
    graph.connect({node.id, 2}, dequantised("bias_steps", steps, scales, 0));
}

Graph Int8Rewriter::quantised(const Grids& grids) const {
    Graph graph = graph_;
    std::map<Value, Value> rounded;
    const auto gridOf = [&](Value value) {
        return grids.at(results_.contains(value) ? results_.at(value) : value);
    };
    const auto round = [&](Inlet inlet, Value value) {
        if (!rounded.contains(value))
            rounded.emplace(value, roundedToGrid(graph, value, gridOf(value)));
        graph.connect(inlet, rounded.at(value));
    };
    const Readers readers(graph_);
    for (const auto& [result, gridValue] : results_) {
        for (const Inlet& reader : readers.of(result)) {
            if (grids.contains(gridValue) && !kept_.contains(reader.node) &&
                !graph_.node(reader.node).is("Output"))
                round(reader, result);
        }
    }
    std::map<Value, ByteInput> dynamicInputs;
    for (const Layer& layer : layers_) {
        const Node& node = layer.layer.node;
        if (formOf(layer, grids) == LayerForm::Static) {
            round({node.id, 0}, *node.wire(0));
            quantiseStatically(graph, layer, node, gridOf(*node.wire(0)));
        } else if (formOf(layer, grids) == LayerForm::Dynamic) {
            quantiseDynamically(graph, layer, node.id, grids, dynamicInputs);
        }
    }
    graph.removeUnusedWeights();
    return graph;
}

Graph Int8Rewriter::withTwins(const Grids& grids, std::map<Value, Value>& twins) const {
    Graph graph = graph_;
    std::map<Value, ByteInput> dynamicInputs;
    for (const Layer& layer : layers_) {
        const Node& node = layer.layer.node;
        const Value input = *node.wire(0);
        if (layer.isDynamic) {
            const NodeId twin = addTwin(graph, node.id, input);
            quantiseDynamically(graph, layer, twin, grids, dynamicInputs);
            twins[layer.result] = {twin, 0};
        } else if (grids.contains(layer.result)) {
            Value twin{addTwin(graph, node.id, roundedToGrid(graph, input, grids.at(input))), 0};
            quantiseStatically(graph, layer, Node(graph.node(twin.node)), grids.at(input));
            if (layer.result.node != node.id)
                twin.node = addTwin(graph, layer.result.node, twin);
            twins[layer.result] = node.is("Conv") ? roundedToGrid(graph, twin, grids.at(layer.result)) : twin;
        }
    }
    return graph;
}

} // namespace ty
