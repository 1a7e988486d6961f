#include "engine/quantise/block_weights.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/generate/decoder_ports.h"
#include "engine/io/decoders/decoder_graph.h"
#include "engine/ir/appending.h"
#include "engine/ir/bodies.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/control/preparation.h"
#include "engine/passes/autodiff/training.h"
#include "engine/quantise/block_rounding.h"
#include "engine/quantise/embeddings.h"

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

/// Whether the node looks rows up in a large table of floats, whose rows are whole blocks. One of 16 bits
/// must be widened at once.
bool isEmbedding(const Graph& graph, const Readers& readers, const Node& gather) {
    const Tensor* table = graph.boundTensor(gather, 0);
    const auto widens = [&](const InputRef& reader) {
        return graph.node(reader.node).is("Cast") &&
               ops::settingOf<std::int64_t>(graph.node(reader.node), "to") ==
                   traitsOf(ElementType::F32).onnxCode;
    };
    return table && asEmbedding(graph, gather) && table->extents()[1] % quantisedBlockLength == 0 &&
           (table->element() == ElementType::F32 || std::ranges::all_of(readers.of({gather.id, 0}), widens));
}

/// Makes the ports that read equal weights read the same one, as for a head that is tied to its embedding.
void shareEqualBlocks(Graph& graph) {
    std::map<std::string, std::string> firstWithContent;
    for (const NodeId id : graph.nodeIds()) {
        for (int port = 0; port < graph.node(id).inputCount(); ++port) {
            const std::string* name = graph.node(id).boundWeight(port);
            if (name && (name->ends_with(".codes") || name->ends_with(".scales")))
                graph.connect({id, port},
                              Binding{firstWithContent
                                          .try_emplace(graph.weights().at(*name).tensor.contentHash(), *name)
                                          .first->second});
        }
    }
}

/// The products that give the scores. A merged decoder has one in each branch.
std::set<NodeId> headsOf(const Graph& graph) {
    std::vector<NodeId> readers;
    for (const Node& node : graph.nodes()) {
        if (node.is(own::sample) || node.op == "TranscriptRules" ||
            (node.is(own::output) && interfaceName(node) == "logits"))
            readers.push_back(node.id);
    }
    std::set<NodeId> heads;
    for (const NodeId id : readers) {
        const Value* scores = graph.node(id).wire(0);
        if (const Node* head = headOf(graph, id))
            heads.insert(head->id);
        for (const Value& branch : scores&& graph.node(scores->node).is(own::merge)
                                       ? graph.node(scores->node).wires()
                                       : std::vector<Value>())
            heads.insert(branch.node);
    }
    return heads;
}

LayerForm formOfBits(int bits) {
    return bits == floatBits ? LayerForm::Kept : bits == 8 ? LayerForm::BlocksOf8 : LayerForm::BlocksOf4;
}

void quantiseLayers(Graph& graph, const std::set<NodeId>& kept, QuantisationReport& report,
                    const Progress& progress) {
    const std::set<NodeId> heads = headsOf(graph);
    std::vector<NodeId> layers = graph.nodeIds();
    std::erase_if(layers, [&](NodeId id) { return !weightBitsOf(graph, graph.node(id)); });
    if (layers.empty())
        fail("it has no linear layer whose weights are stored as f32 or in blocks");
    const auto matrixOf = [&](NodeId id) {
        return storedMatrixOf(graph, graph.node(id)).value_or(StoredMatrix()).weight;
    };
    // The two branches of a merged decoder have a layer each for the same matrix.
    std::set<std::string> keptMatrices;
    for (const NodeId id : layers) {
        if (kept.contains(id) && !matrixOf(id).empty())
            keptMatrices.insert(matrixOf(id));
    }
    for (const NodeId id : layers) {
        const int most = kept.contains(id) || keptMatrices.contains(matrixOf(id)) ? floatBits
                         : heads.contains(id)                                     ? 8
                                                                                  : 4;
        const int bits = std::min(most, weightBitsOf(graph, graph.node(id)).value_or(floatBits));
        const double error = setWeightBits(graph, id, bits);
        report.layers.push_back(
            {graph.node(id).name, formOfBits(bits), bits == floatBits ? std::nullopt : std::optional(error)});
        progress(static_cast<double>(report.layers.size()) / static_cast<double>(layers.size()));
    }
}

void quantiseEmbeddings(Graph& graph, const Analysis& analysis, const std::set<NodeId>& kept,
                        QuantisationReport& report) {
    const Graph before = graph;
    const Readers readers(before);
    for (const Node* gather : before.nodesOf("Gather")) {
        const ValueFacts* ids =
            isEmbedding(before, readers, *gather) ? analysis.factsOf(*gather->wire(1)) : nullptr;
        if (!ids || kept.contains(gather->id))
            continue;
        const auto [table, error] = withErrorContext(gather->name, [&] {
            return roundedToBlocks(before.boundTensor(*gather, 0)->convertedTo(ElementType::F32), 8);
        });
        const Value rows = appendBlockLookUp(graph, gather->name, table, gather->source(1), ids->type.rank(),
                                             gather->parent);
        graph.update(gather->id, [&](Node& node) {
            node.op = "Identity";
            node.attributes.clear();
            node.inputs = {rows};
        });
        report.layers.push_back({gather->name, LayerForm::BlocksOf8, error});
    }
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
    const std::set<NodeId> kept = nodesKeptInF32(graph, keptInF32);
    QuantisationReport report{.weightBytes = {weightBytesOf(graph)}, .weightBits = 4};
    expandAllGroups(graph);
    leaveTrainingMode(graph);
    const Analysis analysis = analyze(graph, builtinOperators());
    requireNoErrors(graph, analysis);
    quantiseLayers(graph, kept, report, progress);
    quantiseEmbeddings(graph, analysis, kept, report);
    shareEqualBlocks(graph);
    graph.removeUnusedWeights();
    report.weightBytes[1] = weightBytesOf(graph);
    return {std::move(graph), std::move(report)};
}

} // namespace ty
