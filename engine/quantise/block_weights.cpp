#include "engine/quantise/block_weights.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/generate/decoder_ports.h"
#include "engine/io/decoders/decoder_graph.h"
#include "engine/ir/appending.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/control/preparation.h"
#include "engine/passes/autodiff/training.h"
#include "engine/quantise/block_rounding.h"

#include <algorithm>

namespace ty {
namespace {

/// Where a layer's matrix of floats is stored.
struct StoredMatrix {
    std::string weight;
    bool hasRowForEachOutput = false;
    std::vector<NodeId> through; ///< The nodes between the weight and the layer, from the layer on.
};

bool isPlainGemm(const Graph& graph, const Node& node) {
    const Tensor* bias = graph.boundTensor(node, 2);
    return node.is("Gemm") && ops::settingOf(node, "alpha", 1.F) == 1 &&
           ops::settingOf(node, "beta", 1.F) == 1 && ops::settingOf<std::int64_t>(node, "transA") == 0 &&
           (!node.hasInput(2) || (bias && bias->extents().size() == 1));
}

std::optional<StoredMatrix> storedMatrixOf(const Graph& graph, const Node& node) {
    if (!node.wire(0) || !(node.is("MatMul") || isPlainGemm(graph, node)))
        return std::nullopt;
    StoredMatrix matrix{.hasRowForEachOutput = ops::settingOf<std::int64_t>(node, "transB") != 0};
    Source source = node.source(1);
    while (const auto* wire = std::get_if<Value>(&source)) {
        const Node& producer = graph.node(wire->node);
        if (!producer.is("Identity") && !producer.is("Transpose"))
            return std::nullopt;
        matrix.hasRowForEachOutput ^=
            producer.is("Transpose") && ops::settingOf<Integers>(producer, "perm") != Integers{0, 1};
        matrix.through.push_back(producer.id);
        source = producer.source(0);
    }
    const auto* binding = std::get_if<Binding>(&source);
    const Tensor* tensor = binding ? &graph.weights().at(binding->weight).tensor : nullptr;
    if (!tensor || tensor->element() != ElementType::F32 || tensor->extents().size() != 2 ||
        tensor->size() == 0)
        return std::nullopt;
    const Tensor* bias = graph.boundTensor(node, 2);
    if (bias && bias->size() != tensor->extents()[matrix.hasRowForEachOutput ? 0 : 1])
        return std::nullopt;
    matrix.weight = binding->weight;
    return matrix;
}

Tensor transposed(const Tensor& matrix) {
    return {ElementType::F32, {matrix.extents()[1], matrix.extents()[0]}, [&](std::byte* data) {
                widenMatrix(matrix, true, data);
            }};
}

/// With a row for each output.
Tensor dequantised(const Graph& graph, const Node& node) {
    using namespace ops::block_product;
    kernels::BlockWeights weights = sizesOf(NodeContext(node, *builtinOperators().find(node), {}));
    const Tensor* zeros = graph.boundTensor(node, ZeroPoints);
    const std::vector<float> zeroPoints = zeroPointsOf(weights, zeros ? zeros->element() : ElementType::F32,
                                                       zeros ? zeros->bytes().data() : nullptr);
    weights.codes = graph.boundTensor(node, Codes)->values<std::uint8_t>().data();
    weights.scales = graph.boundTensor(node, Scales)->values<float>().data();
    weights.zeroPoints = zeros ? zeroPoints.data() : nullptr;
    return {ElementType::F32, {weights.columns, weights.depth}, [&](std::byte* data) {
                for (std::int64_t column = 0; column < weights.columns; ++column)
                    weights.dequantise(column, reinterpret_cast<float*>(data) + column * weights.depth);
            }};
}

/// A bias needs a node of its own, which takes the layer's id so that its readers stay.
void makeFloatProduct(Graph& graph, const Node& layer, const Tensor& rows) {
    const Binding matrix = bindShared(graph, layer.name + ".weight", transposed(rows), WeightRole::Trainable);
    const Source bias = layer.source(ops::block_product::Bias);
    std::vector<Source> inputs{layer.source(0), matrix};
    if (bias != Source())
        inputs = {appendNode(graph, layer.name + "_product", builtinOperators().get("MatMul"), inputs, {},
                             layer.parent),
                  bias};
    graph.update(layer.id, [&](Node& node) {
        node.op = bias == Source() ? "MatMul" : "Add";
        node.domain.clear();
        node.opset = defaultOpset;
        node.attributes.clear();
        node.inputs = inputs;
    });
}

/// The largest table, if its rows are whole blocks.
const Node* embeddingOfTokens(const Graph& graph) {
    const Node* largest = nullptr;
    for (const Node* gather : graph.nodesOf("Gather")) {
        const Tensor* table = graph.boundTensor(*gather, 0);
        if (table && table->element() == ElementType::F32 && table->extents().size() == 2 &&
            gather->wire(1) && ops::settingOf<std::int64_t>(*gather, "axis") == 0 &&
            (!largest || table->size() > graph.boundTensor(*largest, 0)->size()))
            largest = gather;
    }
    return largest && graph.boundTensor(*largest, 0)->extents()[1] % quantisedBlockLength == 0 ? largest
                                                                                               : nullptr;
}

/// A head with the same codes gets the table's own weights.
std::optional<double> quantiseEmbedding(Graph& graph, const Node& gather, const Analysis& analysis) {
    const ValueFacts* ids = analysis.factsOf(*gather.wire(1));
    if (!ids)
        return std::nullopt;
    const auto [table, error] = roundedToBlocks(*graph.boundTensor(gather, 0), 8);
    const Value rows =
        appendBlockLookUp(graph, gather.name, table, gather.source(1), ids->type.rank(), gather.parent);
    graph.update(gather.id, [&](Node& node) {
        node.op = "Identity";
        node.attributes.clear();
        node.inputs = {rows};
    });
    for (const Node* layer : graph.nodesOf(ops::block_product::name)) {
        if (*graph.boundTensor(*layer, ops::block_product::Codes) == table.codes &&
            *graph.boundTensor(*layer, ops::block_product::Scales) == table.scales)
            makeBlockProduct(graph, layer->id, gather.name, table, ops::settingOf<std::int64_t>(*layer, "K"),
                             layer->source(ops::block_product::Bias));
    }
    return error;
}

std::set<NodeId> nodesNamed(const Graph& graph, const Texts& names) {
    std::set<NodeId> ids;
    for (const std::string& name : names) {
        const Node* node = graph.findNode(name);
        if (!node)
            fail("there is no node named '{}' to keep in f32", name);
        ids.insert(node->id);
        std::ranges::copy(graph.descendantsOf(node->id), std::inserter(ids, ids.end()));
    }
    return ids;
}

/// In a merged decoder, each branch has a head.
std::set<NodeId> headsOf(const Graph& graph) {
    std::set<NodeId> heads;
    for (const Node* output : graph.nodesOf(own::output)) {
        const Node* last = interfaceName(*output) == "logits" && output->wire(0)
                               ? &graph.node(output->wire(0)->node)
                               : nullptr;
        if (const Node* head = last ? headOf(graph, output->id) : nullptr)
            heads.insert(head->id);
        for (const Value& branch : last && last->is(own::merge) ? last->wires() : std::vector<Value>())
            heads.insert(branch.node);
    }
    return heads;
}

} // namespace

std::optional<int> weightBitsOf(const Graph& graph, const Node& node) {
    using namespace ops::block_product;
    if (node.is(name) && node.boundWeight(Codes) && node.boundWeight(Scales) && !node.wire(ZeroPoints))
        return static_cast<int>(ops::settingOf<std::int64_t>(node, "bits", 4));
    return storedMatrixOf(graph, node) ? std::optional(floatBits) : std::nullopt;
}

double setWeightBits(Graph& graph, NodeId id, int bits) {
    const Node layer = graph.node(id);
    if (weightBitsOf(graph, layer).value_or(bits) == bits)
        return 0;
    const std::optional<StoredMatrix> stored = storedMatrixOf(graph, layer);
    Tensor rows = stored ? graph.weights().at(stored->weight).tensor.unkept() : dequantised(graph, layer);
    if (stored && !stored->hasRowForEachOutput)
        rows = transposed(rows);
    if (bits == floatBits) {
        makeFloatProduct(graph, layer, rows);
        return 0;
    }
    const auto [matrix, error] = withErrorContext(layer.name, [&] { return roundedToBlocks(rows, bits); });
    makeBlockProduct(graph, id, stored ? stored->weight : layer.name, matrix, rows.extents()[1],
                     layer.source(stored ? 2 : ops::block_product::Bias));
    for (const NodeId between : stored ? stored->through : std::vector<NodeId>()) {
        if (Readers(graph).of({between, 0}).empty())
            graph.removeUnread(between);
    }
    return error;
}

Quantisation quantiseInBlocks(Graph graph, const Texts& keptInF32, const Progress& progress) {
    const std::set<NodeId> kept = nodesNamed(graph, keptInF32);
    QuantisationReport report{.weightBytes = {weightBytesOf(graph)}, .weightBits = 4};
    expandAllGroups(graph);
    leaveTrainingMode(graph);
    const Analysis analysis = analyze(graph, builtinOperators());
    requireNoErrors(graph, analysis);
    const std::set<NodeId> heads = headsOf(graph);
    std::vector<NodeId> layers = graph.nodeIds();
    std::erase_if(layers, [&](NodeId id) { return !weightBitsOf(graph, graph.node(id)); });
    if (layers.empty())
        fail("it has no linear layer whose weights are stored as f32 or in blocks");
    for (const NodeId id : layers) {
        const int bits =
            std::min(heads.contains(id) ? 8 : 4, weightBitsOf(graph, graph.node(id)).value_or(floatBits));
        report.layers.push_back({graph.node(id).name, LayerForm::Kept});
        if (!kept.contains(id)) {
            report.layers.back().form = bits == 4 ? LayerForm::BlocksOf4 : LayerForm::BlocksOf8;
            report.layers.back().ownError = setWeightBits(graph, id, bits);
        }
        progress(static_cast<double>(report.layers.size()) / static_cast<double>(layers.size()));
    }
    if (const Node* largest = embeddingOfTokens(graph)) {
        const Graph before = graph;
        for (const Node* gather : before.nodesOf("Gather")) {
            if (gather->source(0) != largest->source(0) || !gather->wire(1) || kept.contains(gather->id))
                continue;
            if (const std::optional<double> error = quantiseEmbedding(graph, *gather, analysis))
                report.layers.push_back({gather->name, LayerForm::BlocksOf8, error});
        }
    }
    graph.removeUnusedWeights();
    report.weightBytes[1] = weightBytesOf(graph);
    return {std::move(graph), std::move(report)};
}

} // namespace ty
