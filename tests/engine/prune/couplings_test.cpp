#include "engine/edit/modules.h"
#include "engine/edit/parameters.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/prune/channel_removal.h"
#include "engine/prune/narrowing.h"
#include "tests/support/random_graph.h"
#include "tests/support/random_layers.h"
#include "tests/support/suite.h"
#include "tests/support/transformers.h"

namespace ty::test {
namespace {

/// Convolutions with every kind of coupling between them, and a dense head.
class CoupledNetworkWriter {
public:
    explicit CoupledNetworkWriter(std::uint64_t seed) : random_(seed) {
        sketch.input("x", "2x3x6x6");
        last_ = convolution("x", channels_);
        for (int block = 0; block < 4; ++block)
            addBlock();
        const std::string flat =
            node("Flatten", random_.integer(0, 1) == 0 ? last_ : node("GlobalAveragePool", last_));
        sketch.output(node("Gemm", node("Relu", node("Gemm", flat, "units=6; transB=0")), "units=3"));
        disturbVectors(sketch.graph, random_);
    }

    Sketch sketch;

private:
    std::string node(const std::string& op, const std::string& sources, const std::string& attributes = {}) {
        std::string name = std::format("n{}", sketch.graph.size());
        sketch.add(name, op, sources, attributes);
        return name;
    }

    std::string convolution(const std::string& x, std::int64_t filters, std::int64_t groups = 1) {
        return node("Relu", node("Conv", x, std::format("filters={}; group={}", filters, groups)));
    }

    void addBlock() {
        switch (random_.integer(0, 8)) {
        case 0: last_ = node("Add", last_ + "," + convolution(convolution(last_, 6), channels_)); break;
        case 1: last_ = node("Concat", convolution(last_, 4) + "," + last_), channels_ += 4; break;
        case 2: last_ = node("BatchNormalization", convolution(last_, channels_, channels_)); break;
        case 3: last_ = convolution(last_, channels_, 2); break;
        case 4: last_ = convolution(last_, channels_, channels_ / 2); break;
        case 5:
            last_ =
                node("ConvTranspose", node("MaxPool", last_), std::format("filters={}; group=2", channels_));
            break;
        case 6: {
            const std::string squeezed = convolution(node("GlobalAveragePool", last_), 3);
            last_ = node("Mul", last_ + "," + node("Sigmoid", convolution(squeezed, channels_)));
            break;
        }
        case 7: {
            const std::string halves = node("Split", convolution(last_, 2 * channels_));
            last_ = node("Mul", halves + ":0," + node("Tanh", halves + ":1"));
            break;
        }
        default: {
            const std::string part = node("Slice", convolution(last_, channels_ + 3));
            sketch.bind(part, 1, "i64 [2]").bind(part, 2, "i64 [-1]").bind(part, 3, "i64 [1]");
            last_ = node("PRelu", part);
        }
        }
    }

    Random random_;
    std::string last_;
    std::int64_t channels_ = 8;
};

/// A mean or a norm over channels counts those that are dead too.
bool countsChannels(const ChannelGraph& channels, const RemovedChannels& removed) {
    return std::ranges::any_of(channels.flat().nodes(), [&](const Node& node) {
        const bool counts = node.op.starts_with("Reduce") ||
                            (node.op.ends_with("Normalization") && !node.is("BatchNormalization"));
        const auto next = removed.lower_bound({node.source(0)});
        return counts && next != removed.end() && next->first.source == node.source(0);
    });
}

/// Zeroes all weights of those channels, apart from variances and divisors.
Graph withDeadChannels(const ChannelGraph& channels, const RemovedChannels& removed) {
    Graph graph = channels.flat();
    for (const auto& [axis, positions] : removed) {
        const auto* bound = std::get_if<Binding>(&axis.source);
        if (!bound || graph.weights().at(bound->weight).role == WeightRole::State)
            continue;
        const auto dividesByIt = [&](const Node* node) { return node->source(1) == axis.source; };
        if (std::ranges::any_of(graph.nodesOf("Div"), dividesByIt))
            continue;
        const Tensor old = graph.weights().at(bound->weight).tensor;
        const std::int64_t stride = rowMajorStrides(old.extents())[axis.axis];
        setWeightValues(graph, bound->weight,
                        Tensor::generate(old.element(), old.extents(), [&](std::int64_t at) {
                            return positions[at / stride % std::ssize(positions)] ? 0 : old.at(at);
                        }));
    }
    return graph;
}

double largestChange(const Graph& before, const Graph& after) {
    const std::vector<Tensor> expected = runOnce(before, {{BackendKind::Reference}});
    const std::vector<Tensor> actual = runOnce(after, {{BackendKind::Reference}});
    double largest = 0;
    for (std::size_t output = 0; output < expected.size(); ++output)
        largest = std::max(largest, actual[output] == expected[output]
                                        ? 0
                                        : relativeError(actual[output], expected[output]));
    return largest;
}

std::string shapeOfWeight(const Sketch& sketch, const std::string& node, int port = 1) {
    return toString(sketch.graph.boundTensor(*sketch.graph.findNode(node), port)->extents());
}

void narrow(Sketch& sketch, const std::string& node, std::int64_t channels) {
    narrowLayer(sketch.graph, builtinOperators(), sketch.id(node), channels);
}

} // namespace

class CouplingsTest : public QObject {
    Q_OBJECT

private slots:
    void removingDeadChannelsChangesNoOutput() {
        std::vector<Graph> graphs;
        for (std::uint64_t seed = 0; seed < 30; ++seed) {
            graphs.push_back(CoupledNetworkWriter(seed).sketch.graph);
            graphs.push_back(seed % 3 == 0   ? randomEncoder(seed)
                             : seed % 3 == 1 ? randomConvolutions(seed)
                                             : randomGraph(seed));
        }
        for (const TransformerKind kind :
             {TransformerKind::Bert, TransformerKind::Llama, TransformerKind::Parallel})
            graphs.push_back(smallTransformer(kind, 1).graph);
        Random random(1);
        int compared = 0;
        for (std::size_t index = 0; index < graphs.size(); ++index) {
            const ChannelGraph channels(graphs[index], builtinOperators());
            for (const Coupling& coupling : channels.couplings()) {
                RemovedChannels removed;
                coupling.remove(std::array{random.integer(0, coupling.units - 1)}, removed);
                const Graph dead = withDeadChannels(channels, removed);
                Graph narrowed = dead;
                const std::string place = std::format("graph {}, {}", index, dead.node(coupling.layer).name);
                const std::string error = errorOf(
                    [&] { removeChannels(narrowed, ChannelGraph(dead, builtinOperators()), removed); });
                QVERIFY2(error == "no error", std::format("{}: {}", place, error).c_str());
                QVERIFY2(fitParameters(narrowed, builtinOperators()).empty(), place.c_str());
                QVERIFY(narrowed.weights() != dead.weights());
                if (countsChannels(channels, removed))
                    continue;
                QVERIFY2(largestChange(dead, narrowed) < 1e-5, place.c_str());
                ++compared;
            }
        }
        QCOMPARE_GT(compared, 120);
    }

    void theChannelsThatGoAreTheDeadOnes() {
        Sketch sketch;
        sketch.input("x", "3x4").add("hidden", "Gemm", "x", "units=4").add("relu", "Relu", "hidden");
        sketch.add("last", "Gemm", "relu", "units=2").output("last");
        sketch.bind("hidden", 1, "[[1, 2, 3, 4], [0, 0, 0, 0], [4, -3, 2, 1], [9, 9, 9, 9]]");
        sketch.bind("last", 1, "[[1, 5, 1, 0], [-1, 5, 2, 0]]");
        const Graph before = sketch.graph;
        narrow(sketch, "hidden", 2);
        QCOMPARE(text(*sketch.graph.boundTensor(*sketch.graph.findNode("last"), 1)), "[[1, 1], [-1, 2]]");
        QCOMPARE(largestChange(before, sketch.graph), 0);
    }

    void aResidualStreamIsNarrowedInsideModulesToo() {
        Sketch sketch;
        sketch.input("x", "1x3x4x4")
            .add("stem", "Conv", "x", "filters=8")
            .add("conv", "Conv", "stem", "filters=8");
        sketch.add("sum", "Add", "stem, conv").add("last", "Conv", "sum", "filters=2").output("last");
        const NodeId group = groupNodes(sketch.graph, {sketch.id("conv"), sketch.id("sum")});
        narrow(sketch, "stem", 5);
        QCOMPARE(shapeOfWeight(sketch, sketch.graph.node(group).name + "/conv"), "5×5×3×3");
        QCOMPARE(shapeOfWeight(sketch, "last"), "2×5×3×3");
        QVERIFY(fitParameters(sketch.graph, builtinOperators()).empty());
    }

    void headsInOneProductGoWholeAndComputedShapesFollow() {
        Graph graph = importText(R"(attend (float[B,3,8] x) => (float[B,3,8] y)
            <int64[4] parts = {3, 3, 4, 2}, int64[2] whole = {3, 8}, int64 q = {0}, int64 k = {1}, int64 v = {2}> {
            batch = Shape<end = 1>(x)
            split = Concat<axis = 0>(batch, parts)
            joined = Concat<axis = 0>(batch, whole)
            skipped = Reshape(x, joined)
            all = MatMul(skipped, x)
            heads = Reshape(all, split)
            ordered = Transpose<perm = [2, 0, 3, 1, 4]>(heads)
            queries = Gather(ordered, q)
            keys = Gather(ordered, k)
            values = Gather(ordered, v)
            turned = Transpose<perm = [0, 1, 3, 2]>(keys)
            scores = MatMul(queries, turned)
            weights = Softmax(scores)
            mixed = MatMul(weights, values)
            back = Transpose<perm = [0, 2, 1, 3]>(mixed)
            merged = Reshape(back, joined)
            y = MatMul(merged, x)
        })");
        const std::vector<const Node*> products = graph.nodesOf("MatMul");
        const NodeId first = products.front()->id;
        const NodeId last = products.back()->id;
        // The last head, which has rows 6 and 7 of the last product, is dead.
        const auto weights = [](std::int64_t columns, std::int64_t live) -> Weight {
            return {Tensor::generate(ElementType::F32, {8, columns}, [=](std::int64_t at) {
                return at < live ? uniformAt(columns, at) - 0.5 : 0;
            })};
        };
        graph.bind({first, 1}, "qkv", weights(24, 192));
        graph.bind({last, 1}, "out", weights(8, 48));
        const Graph before = graph;
        TY_FAILS_WITH(narrowLayer(graph, builtinOperators(), first, 20), "so it can keep 18 or 24");
        narrowLayer(graph, builtinOperators(), first, 18);
        QCOMPARE(toString(graph.weights().at("out").tensor.extents()), "6×8");
        QCOMPARE_LT(largestChange(before, graph), 1e-6);
    }

    void aScaleThatIsComputedFromTheWidthStays() {
        Graph graph = importText(R"(scaled (float[2,2] x) => (float[2,1] y)
            <float[2,3] first = {1, 2, 3, 4, 5, 6}, float[3,1] second = {1, 0, 2}> {
            hidden = MatMul(x, first)
            width = Shape<start = 1>(hidden)
            number = Cast<to = 1>(width)
            divided = Div(hidden, number)
            y = MatMul(divided, second)
        })");
        const Graph before = graph;
        narrowLayer(graph, builtinOperators(), graph.nodesOf("MatMul")[0]->id, 2);
        QCOMPARE_LT(largestChange(before, graph), 1e-6);
    }

    void biasesThatAreOnlyEqualAreNotTied() {
        Graph graph = importText(R"(twice (float[1,2] x) => (float[1,2] y)
            <float[2,2] first = {1, 2, 3, 4}, float[2,2] second = {5, 6, 7, 8}, float[2] zeros = {0, 0}> {
            hidden = Gemm(x, first, zeros)
            y = Gemm(hidden, second, zeros)
        })");
        narrowLayer(graph, builtinOperators(), graph.nodesOf("Gemm")[0]->id, 1);
        QCOMPARE(graph.boundTensor(*graph.nodesOf("Gemm")[0], 2)->size(), 1);
        QCOMPARE(graph.boundTensor(*graph.nodesOf("Gemm")[1], 2)->size(), 2);
    }

    void whatCannotBeNarrowedNamesTheCause() {
        Sketch sketch;
        sketch.input("x", "1x4").add("skip", "Gemm", "x", "units=4").add("sum", "Add", "x, skip");
        sketch.add("gate", "Gemm", "sum", "units=4").add("shares", "Softmax", "gate");
        sketch.add("hidden", "Gemm", "shares", "units=4").add("last", "Gemm", "hidden").output("last");
        const Graph before = sketch.graph;
        TY_FAILS_WITH(narrow(sketch, "skip", 2), "coupled to x, an input of the model");
        TY_FAILS_WITH(narrow(sketch, "gate", 2), "coupled to shares, a Softmax");
        TY_FAILS_WITH(narrow(sketch, "last", 2), "an output of the model");
        TY_FAILS_WITH(narrow(sketch, "sum", 2), "sum is no convolution");
        TY_FAILS_WITH(narrow(sketch, "hidden", 0), "at least 1 channel");
        TY_FAILS_WITH(narrow(sketch, "hidden", 5), "has only 4 channels");
        QVERIFY(sketch.graph == before);
    }
};

TY_SUITE("couplings", CouplingsTest);

} // namespace ty::test

#include "couplings_test.moc"
