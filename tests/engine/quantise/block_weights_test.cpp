#include "engine/quantise/block_weights.h"

#include "engine/core/random.h"
#include "engine/generate/decoder_ports.h"
#include "engine/generate/generation_loop.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/quantise/block_rounding.h"
#include "engine/quantise/text_scores.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

/// tests/models/check_generation.py compares perplexities with transformers, and runs the exports in ONNX
/// Runtime.
class BlockWeightsTest : public QObject {
    Q_OBJECT

    static Tensor resultOf(const Graph& graph, BackendKind backend = BackendKind::Reference,
                           const NamedInputs& inputs = {}) {
        Session session(graph, {{backend}, {inputs}});
        session.run();
        return session.output(0);
    }

    static Tensor noise(const Extents& extents) {
        return Tensor::generate(ElementType::F32, extents, [](std::int64_t at) {
            return uniformAt(1, at) + uniformAt(2, at) + uniformAt(3, at) - 1.5;
        });
    }

    static Graph decoder() {
        return loadModel(TENSORYARD_SOURCE_DIR "/tests/formats/1/decoder.tyard", builtinOperators()).graph;
    }

    Scratch scratch_;

private slots:
    void theReportedErrorIsThatOfTheCodes() {
        const Tensor rows = noise({5, 70});
        for (const auto& [bits, most] : {std::pair{4, 0.08}, {8, 0.006}}) {
            const auto [matrix, error] = roundedToBlocks(rows, bits);
            std::array<double, 2> squares{};
            for (std::int64_t at = 0; at < rows.size(); ++at) {
                const std::int64_t place = at / 70 * 96 + at % 70;
                const int code = matrix.codes.values<std::uint8_t>()[place * bits / 8] >> (place * bits % 8) &
                                 ((1 << bits) - 1);
                squares[0] +=
                    std::pow((code - (1 << (bits - 1))) * matrix.scales.at(place / 32) - rows.at(at), 2);
                squares[1] += std::pow(rows.at(at), 2);
            }
            QCOMPARE_LT(std::abs(std::sqrt(squares[0] / squares[1]) / error - 1), 1e-3);
            QCOMPARE_LT(error, most);
        }
        QCOMPARE(roundedToBlocks(Tensor::fromValues(ElementType::F32, {1, 2}, {0, 0}), 4).error, 0);
        TY_FAILS_WITH(roundedToBlocks(Tensor::fromValues(ElementType::F32, {1, 1}, {std::nan("")}), 4),
                      "not all finite");
    }

    void aLayerKeepsItsResultThroughEveryWidth() {
        for (const char* settings : {"units=6", "units=6; transB=0; bias=0"}) {
            Graph graph =
                Sketch().input("x", "3x40").add("dense", "Gemm", "x", settings).output("dense").graph;
            const NodeId id = graph.findNode("dense")->id;
            const Tensor exact = resultOf(graph);
            setWeightBits(graph, id, 8);
            QCOMPARE_LT(relativeError(resultOf(graph), exact), 0.01);
            setWeightBits(graph, id, 4);
            QCOMPARE(weightBitsOf(graph, graph.node(id)), 4);
            const Tensor rounded = resultOf(graph);
            QCOMPARE_LT(relativeError(rounded, exact), 0.15);
            setWeightBits(graph, id, floatBits);
            QCOMPARE_LT(relativeError(resultOf(graph), rounded), 1e-6);
        }
    }

    void aTiedEmbeddingIsStoredAndPackedOnce() {
        Sketch sketch;
        sketch.input("ids", "2x3", "i64").add("rows", "Gather", "ids, ids").add("turned", "Transpose", "ids");
        sketch.graph.setWeight("table", {noise({320, 64}), WeightRole::Trainable});
        for (const char* reader : {"rows", "turned"})
            sketch.graph.connect({sketch.graph.findNode(reader)->id, 0}, Binding{"table"});
        sketch.add("head", "MatMul", "rows, turned").add("logits", "Output", "head");
        const auto [graph, report] = quantiseInBlocks(sketch.graph, {}, [](double) {});
        QCOMPARE_LT(report.weightBytes[1], 320 * 64 * 5 / 4);
        const NamedInputs ids{
            {"ids", Tensor::fromValues(ElementType::I64, {2, 3}, {0, 319, -1, 17, 16, 33})}};
        QCOMPARE_LT(relativeError(resultOf(graph, BackendKind::OneDnn, ids),
                                  resultOf(sketch.graph, BackendKind::Reference, ids)),
                    0.01);
        QCOMPARE_LT(Session(graph, {}).memory().weightBytes, 320 * 64 * 5 / 4);
        TY_FAILS_WITH(resultOf(graph, BackendKind::OneDnn,
                               {{"ids", Tensor::fromValues(ElementType::I64, {2, 3}, {0, 0, 0, 0, 0, 320})}}),
                      "320");
        TY_FAILS_WITH(quantiseInBlocks(sketch.graph, {"other"}, [](double) {}), "no node named 'other'");
    }

    void keptLayersStayAndTheHeadOfALoopGetsEightBits() {
        Graph graph = decoder();
        for (const NodeId id : graph.nodeIds())
            setWeightBits(graph, id, floatBits);
        addGenerationLoop(graph, {});
        std::map<std::string, LayerForm> forms;
        for (const QuantisedLayer& layer : quantiseInBlocks(graph, {"/blk.1"}, [](double) {}).report.layers)
            forms[layer.name] = layer.form;
        QVERIFY(forms.at("/blk.0/ffn_up") == LayerForm::BlocksOf4 &&
                forms.at("/blk.1/ffn_up") == LayerForm::Kept);
        QVERIFY(forms.at("output") == LayerForm::BlocksOf8);
    }

    void aTextIsTheSameHoweverItWasSaved() {
        const auto stretchesOf = [this](const std::string& text) {
            return stretchesOfText(scratch_.write("text.txt", text), decoder(), 4, 3);
        };
        const std::vector<Integers> plain =
            stretchesOf("the node\nruns a graph\nof each tensor and its time");
        QCOMPARE(plain.size(), 3U);
        QCOMPARE(stretchesOf("\xEF\xBB\xBFthe node\r\nruns a graph\rof each tensor and its time"), plain);
        TY_FAILS_WITH(stretchesOf(""), "text.txt");
        const TextScores same = scoreText(decoder(), decoder(), {}, plain, [](double) {});
        QVERIFY(same.tokens == 9 && same.topTokenAgreement == 1 &&
                same.perplexities[0] == same.perplexities[1]);
    }
};

TY_SUITE("block_weights", BlockWeightsTest);

} // namespace ty::test

#include "block_weights_test.moc"
