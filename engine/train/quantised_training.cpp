// Before: y = Conv(Dequantize(Quantize(x)), Dequantize(@codes))
// After:  y = Conv(FakeQuantize(x), FakeQuantize(@master))
//
// Before: q, s, z = DynamicQuantize(x); y = Cast(MatMulInteger(q, @codes, z)) × (s × @scales)
// After:  q, s, z = DynamicQuantize(x); y = MatMul(FakeQuantize(x, s, z), FakeQuantize(@master, @scales))

#include "engine/train/quantised_training.h"

#include "engine/ir/topology.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/control/preparation.h"
#include "engine/passes/node_builder.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

using CodeRange = std::pair<double, double>;

/// What codes stand for: (code − zero point) × scale, with one of each or one for each place along the axis.
struct Coding {
    Tensor scales;
    Tensor zeros;
    std::int64_t axis = 0;
};

/// A layer's weights or bias, stored as codes.
struct CodedWeight {
    std::string name;
    Coding coding;
    NodeId replaced{}; ///< Their DequantizeLinear, or the Mul that scales the sums of `integerLayer`.
    const Node* integerLayer = nullptr;
};

const Node* producerOf(const Graph& graph, const Node& node, int port, OperatorName op) {
    const Value* wire = node.wire(port);
    return wire && graph.node(wire->node).is(op) ? &graph.node(wire->node) : nullptr;
}

const Node* onlyReaderOf(const Graph& graph, const Readers& readers, const Node* node, OperatorName op) {
    if (!node || readers.of({node->id, 0}).size() != 1)
        return nullptr;
    const Node& reader = graph.node(readers.of({node->id, 0})[0].node);
    return reader.is(op) ? &reader : nullptr;
}

/// Empty unless the scales, and the zero points that `node` may have on `zeroPort`, are stored.
std::optional<Coding> codingOf(const Graph& graph, const Tensor* scales, const Node& node, int zeroPort,
                               std::int64_t axis) {
    const Tensor* zeros = graph.boundTensor(node, zeroPort);
    if (!scales || scales->element() != ElementType::F32 || scales->extents().size() > 1 ||
        (node.hasInput(zeroPort) && !(zeros && (zeros->size() == 1 || zeros->size() == scales->size()))))
        return std::nullopt;
    const auto zeroAt = [&](std::int64_t at) { return zeros ? zeros->at(at % zeros->size()) : 0; };
    return Coding{*scales, Tensor::generate(ElementType::F32, scales->extents(), zeroAt), axis};
}

/// Of a QuantizeLinear or a DequantizeLinear.
std::optional<Coding> codingOf(const Graph& graph, const Node& node) {
    if (ops::settingOf(node, "block_size", std::int64_t{0}) != 0)
        return std::nullopt;
    return codingOf(graph, graph.boundTensor(node, 1), node, 2,
                    ops::settingOf(node, "axis", std::int64_t{1}));
}

bool holdsOwnCodes(const Graph& graph, const Node& node, int port, const Coding& coding) {
    const Tensor* codes = graph.boundTensor(node, port);
    return codes && codes->size() > 0 && !graph.isShared(*node.boundWeight(port)) &&
           (isEightBitInteger(codes->element()) || codes->element() == ElementType::I32) &&
           (coding.scales.size() == 1 ||
            coding.scales.size() == codes->extents()[ops::resolveAxis(coding.axis, codes->type().rank())]);
}

std::optional<CodedWeight> staticWeightOf(const Graph& graph, const Readers& readers,
                                          const Node& dequantiser) {
    const auto isLayerParameter = [&](InputRef reader) {
        return reader.port > 0 && builtinOperators().traitsOf(graph.node(reader.node)).multipliesFloats();
    };
    const std::optional<Coding> coding = codingOf(graph, dequantiser);
    if (!coding || !holdsOwnCodes(graph, dequantiser, 0, *coding) ||
        std::ranges::none_of(readers.of({dequantiser.id, 0}), isLayerParameter))
        return std::nullopt;
    return CodedWeight{*dequantiser.boundWeight(0), *coding, dequantiser.id};
}

std::optional<CodedWeight> dynamicWeightOf(const Graph& graph, const Readers& readers, const Node& layer) {
    constexpr int weightZeroPort = 3;
    const Node* quantiser = producerOf(graph, layer, 0, "DynamicQuantizeLinear");
    const Node* scaled = onlyReaderOf(graph, readers, onlyReaderOf(graph, readers, &layer, "Cast"), "Mul");
    const Node* scales = scaled ? producerOf(graph, *scaled, 1, "Mul") : nullptr;
    if (!quantiser || !scales || scales->source(0) != Source(Value{quantiser->id, 1}) ||
        layer.source(2) != Source(Value{quantiser->id, 2}))
        return std::nullopt;
    const std::optional<Coding> coding =
        codingOf(graph, graph.boundTensor(*scales, 1), layer, weightZeroPort, -1);
    if (!coding || !holdsOwnCodes(graph, layer, 1, *coding))
        return std::nullopt;
    return CodedWeight{*layer.boundWeight(1), *coding, scaled->id, &layer};
}

std::vector<CodedWeight> codedWeightsOf(const Graph& graph) {
    const Readers readers(graph);
    std::vector<CodedWeight> all;
    for (const Node& node : graph.nodes()) {
        if (const auto found = node.is("DequantizeLinear") ? staticWeightOf(graph, readers, node)
                               : node.is("MatMulInteger")  ? dynamicWeightOf(graph, readers, node)
                                                           : std::nullopt)
            all.push_back(*found);
    }
    return all;
}

/// Weights keep to the codes that they use, since those may have been narrowed for processors on which
/// larger ones would saturate. A bias leaves room in its i32 for the layer's sums.
CodeRange usableRangeOf(const Tensor& codes) {
    constexpr double largestBias = 1 << 30;
    if (codes.element() == ElementType::I32)
        return {-largestBias, largestBias};
    if (codes.element() == ElementType::U8) {
        const auto [least, most] = std::ranges::minmax(codes.values<std::uint8_t>());
        return {least, most};
    }
    const auto [least, most] = std::ranges::minmax(codes.values<std::int8_t>());
    return {std::min<int>(least, -most), std::min(std::max<int>(most, -least), INT8_MAX)};
}

/// Calls `convert(value, scale, zero)` for each element.
template <class Convert>
Tensor recoded(const Tensor& values, ElementType to, const Coding& coding, const Convert& convert) {
    const ops::AxisSplit split =
        coding.scales.size() == 1
            ? ops::AxisSplit{1, 1, values.size()}
            : ops::splitAtAxis(values.extents(), ops::resolveAxis(coding.axis, values.type().rank()));
    const float* scales = coding.scales.values<float>().data();
    const float* zeros = coding.zeros.values<float>().data();
    return Tensor::generate(to, values.extents(), [&](std::int64_t at) {
        const std::int64_t place = at / split.inner % split.length;
        return convert(values.at(at), scales[place], zeros[place]);
    });
}

Value fakeQuantised(const NodeBuilder& builder, const Source& source, const Coding& coding, CodeRange range) {
    return builder.add(
        "rounded", "FakeQuantize",
        {source, builder.constant("scales", coding.scales), builder.constant("zeros", coding.zeros)},
        {{"axis", coding.axis},
         {"least", static_cast<float>(range.first)},
         {"most", static_cast<float>(range.second)}});
}

/// `rounded` has the results of earlier calls, so that layers with one input share them.
Value roundedInputOf(Graph& graph, const Node& layer, std::map<NodeId, Value>& rounded) {
    const Node quantiser = graph.node(layer.wire(0)->node);
    if (!rounded.contains(quantiser.id)) {
        const NodeBuilder builder(graph, builtinOperators(), quantiser);
        const Value zero = builder.cast("zero", Value{quantiser.id, 2}, ElementType::F32);
        rounded[quantiser.id] =
            builder.add("rounded", "FakeQuantize", {quantiser.source(0), Value{quantiser.id, 1}, zero});
    }
    return rounded.at(quantiser.id);
}

/// Quantising stores a bias as a constant where it has split it from its layer, or corrected it.
void releaseBias(Graph& graph, const Node* sum) {
    for (const int port : {0, 1}) {
        const std::string* name = sum ? sum->boundWeight(port) : nullptr;
        if (name && graph.weights().at(*name).role == WeightRole::Constant && !graph.isShared(*name) &&
            graph.boundTensor(*sum, port)->extents().size() == 1)
            setWeightRole(graph, *name, WeightRole::Trainable);
    }
}

void replaceCodes(Graph& graph, const Graph& original) {
    const Readers readers(original);
    std::map<NodeId, Value> roundedInputs;
    for (const auto& [name, coding, replaced, integerLayer] : codedWeightsOf(original)) {
        const Tensor& codes = original.weights().at(name).tensor;
        const bool isFrozen = original.weights().at(name).role == WeightRole::Frozen;
        const auto decode = [](double code, float scale, float zero) { return (code - zero) * scale; };
        graph.setWeight(name, {recoded(codes, ElementType::F32, coding, decode),
                               isFrozen ? WeightRole::Frozen : WeightRole::Trainable});
        const Node& node = original.node(replaced);
        const NodeBuilder builder(graph, builtinOperators(), node);
        const Value weights = fakeQuantised(builder, Binding{name}, coding, usableRangeOf(codes));
        if (integerLayer) {
            const Value input = roundedInputOf(graph, *integerLayer, roundedInputs);
            builder.replaceOrigin(builder.add("product", "MatMul", {input, weights}));
            graph.remove({integerLayer->id, node.wire(0)->node, node.wire(1)->node});
        } else {
            builder.replaceOrigin(weights);
        }
        const Node& layer = integerLayer ? node : original.node(readers.of({replaced, 0}).front().node);
        if (!isFrozen)
            releaseBias(graph, onlyReaderOf(original, readers, &layer, "Add"));
    }
}

void replaceQuantiserPairs(Graph& graph, const Graph& original) {
    for (const Node* dequantiser : original.nodesOf("DequantizeLinear")) {
        const Node* quantiser = producerOf(original, *dequantiser, 0, "QuantizeLinear");
        const Tensor* zero = quantiser ? original.boundTensor(*quantiser, 2) : nullptr;
        if (!zero || !isEightBitInteger(zero->element()))
            continue;
        const std::optional<Coding> there = codingOf(original, *quantiser);
        const std::optional<Coding> back = codingOf(original, *dequantiser);
        if (!there || !back || there->scales != back->scales || there->zeros != back->zeros)
            continue;
        const NodeBuilder builder(graph, builtinOperators(), *dequantiser);
        builder.replaceOrigin(fakeQuantised(builder, quantiser->source(0), *back, rangeOf(zero->element())));
    }
}

} // namespace

Graph withMasterWeights(Graph graph) {
    const Graph original = graph;
    replaceCodes(graph, original);
    replaceQuantiserPairs(graph, original);
    return graph;
}

void applyTrainedWeights(Graph& graph, const TrainingState& state) {
    const Graph original = graph;
    state.applyTo(graph);
    for (const CodedWeight& weight : codedWeightsOf(original)) {
        if (!state.variables().contains(weight.name))
            continue;
        const Tensor& codes = original.weights().at(weight.name).tensor;
        const auto encode = [range = usableRangeOf(codes)](double value, float scale, float zero) {
            const double code = double{std::nearbyint(static_cast<float>(value) / scale)} + zero;
            return std::clamp(code, range.first, range.second);
        };
        setWeightValues(
            graph, weight.name,
            recoded(graph.weights().at(weight.name).tensor, codes.element(), weight.coding, encode));
    }
}

} // namespace ty
