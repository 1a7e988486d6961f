// Answers that other tools were asked for too, in cases that ONNX's own tests leave out or get wrong.

#include "engine/edit/extraction.h"
#include "engine/quantise/quantisation.h"
#include "engine/session/lookup.h"
#include "tests/support/exports.h"
#include "tests/support/suite.h"

namespace ty::test {

class OperatorAnswersTest : public QObject {
    Q_OBJECT

    static Graph branches() {
        return importText(R"(g (float[2] x, bool c, bool d) => (float[2] y) {
            y = If(c) <then_branch = a () => (float[2] t) {
                    doubled = Add(x, x)
                    t = If(d) <then_branch = b () => (float[2] inner) { inner = Mul(doubled, x) },
                               else_branch = e () => (float[2] other) { other = Neg(doubled) }> },
                else_branch = f () => (float[2] same) { same = Identity(x) }> })");
    }

    static Graph cutAndExported(const Texts& names) {
        Graph graph = branches();
        std::vector<Value> values;
        for (const std::string& name : names)
            values.push_back(findOutputOrValue(graph, name));
        cutAt(graph, values);
        return exported({graph}).model.graph;
    }

private slots:
    void attentionGivesZerosForARowWithoutKeys() {
        for (const int opset : {23, 24}) {
            const Model model = modelFromText(
                R"(g (float[1,1,2,2] x, bool[2,2] mask) => (float[1,1,2,2] y, float[1,1,2,2] p) {
                y, , , p = Attention<qk_matmul_output_mode=3>(x, x, x, mask) })",
                opset);
            const SessionOptions options =
                withInputs({{"x", "[[[[1.0, 2], [3, 4]]]]"}, {"mask", "[[false, false], [true, false]]"}});
            for (const Graph& graph : {model.graph, exported(model).model.graph})
                QCOMPARE(resultsOf(graph, options), "[[[[0, 0], [1, 2]]]] | [[[[0, 0], [1, 0]]]]");
        }
    }

    void alignedCornersFollowTheWholeSize() {
        const Graph graph = importText(R"(g (float[5] x) => (float[2] y) <float[1] scales = {0.5}> {
            y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, , scales) })");
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[0.0, 1, 2, 3, 4]"}})), "[0, 4]");
    }

    void aNewRecurrentLayerKeepsSamplesApart() {
        for (const char* op : {"LSTM", "GRU", "RNN"}) {
            Sketch sketch;
            sketch.input("x", "Nx2x1")
                .add("layer", op, "x", "hidden_size=1")
                .output("layer:1")
                .output("layer");
            const Tensor both = runOnce(sketch.graph, withInputs({{"x", "[[[1.0], [2]], [[3], [4]]]"}}))[0];
            const Tensor second = runOnce(sketch.graph, withInputs({{"x", "[[[3.0], [4]]]"}}))[0];
            QCOMPARE(both.extents(), (Extents{2, 1, 1}));
            QVERIFY(std::abs(both.at(1) - second.at(0)) < 1e-6);

            // ONNX Runtime has no batch-first form.
            const Exported file = exported({sketch.graph});
            QCOMPARE(file.operators, std::format("Transpose {} Transpose Transpose", op));
            QVERIFY(differenceBetween(file.model.graph, sketch.graph,
                                      {{BackendKind::Reference}, {.batch = 3}}) < 1e-6);
            QCOMPARE(stepsOfKind(Session(sketch.graph, {}), "rnn"), "layer");
        }
    }

    void aGemmOfAnyFormIsQuantised() {
        for (const auto& [settings, offsets] : {std::pair{"alpha=0.5, beta=2.0", "float[2] c = {1,-2}"},
                                                {"beta=3.0", "float c = {1}"},
                                                {"transA=1, beta=0.5", "float[2,2] c = {1,2,3,4}"}}) {
            const Graph graph = importText(std::format("g (float[2,2] x) => (float[2,2] y) <float[2,2] w = "
                                                       "{{1,2,3,-4}}, {}> {{ y = Gemm<{}>(x, w, c) }}",
                                                       offsets, settings));
            const NamedInputs inputs{{"x", literal("[[1.0, 2], [0.5, -1]]")}};
            const Tensor expected = runOnce(graph, {{BackendKind::Reference}, {inputs}})[0];
            QCOMPARE(runOnce(graph, {.inputs = {inputs}})[0], expected);
            const auto [rough, report] = quantise(graph, {}, {inputs}, {});
            QCOMPARE(report.layers.size(), 1U);
            QCOMPARE(report.layers[0].form, LayerForm::Static);
            QVERIFY(relativeError(runOnce(rough, {.inputs = {inputs}})[0], expected) < 0.02);
        }
    }

    void aModelCanBeCutInsideABranch() {
        QCOMPARE(resultsOf(cutAndExported({"inner"}), withInputs({{"x", "[1.0, 2]"}})), "[2, 8]");
        const Graph graph = cutAndExported({"inner", "other", "y"});
        for (const auto& [c, d, y] : {std::tuple{"true", "true", "[2, 8]"},
                                      {"true", "false", "[-2, -4]"},
                                      {"false", "true", "[1, 2]"}})
            QCOMPARE(resultsOf(graph, withInputs({{"x", "[1.0, 2]"}, {"c", c}, {"d", d}})),
                     std::string("[2, 8] | [-2, -4] | ") + y);
    }
};

TY_SUITE("operator_answers", OperatorAnswersTest);

} // namespace ty::test

#include "operator_answers_test.moc"
