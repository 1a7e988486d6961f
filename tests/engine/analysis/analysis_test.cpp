#include "engine/analysis/dump.h"
#include "engine/edit/parameters.h"
#include "engine/ir/verifier.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class AnalysisTest : public QObject {
    Q_OBJECT

private slots:
    void carriesSymbolsThroughANetwork() {
        Sketch sketch;
        sketch.input("x", "Nx3xHx32")
            .add("conv", "Conv", "x", "filters=8")
            .add("pool", "GlobalAveragePool", "conv");
        sketch.add("rows", "Reshape", "pool").bind("rows", 1, "i64 [-1, 8]").add("dense", "Gemm", "rows");
        QCOMPARE(sketch.typeOf("conv"), "f32 N×8×H×32");
        QCOMPARE(sketch.typeOf("rows"), "f32 N×8");
    }

    void dumpsOneLineANode() {
        Sketch sketch;
        sketch.input("x", "Nx4")
            .input("p", "scalar", "bool")
            .add("gate", "Switch", "x, p")
            .add("dense", "Gemm", "gate:1", "units=2");
        QCOMPARE(dump(sketch.graph, analyze(sketch.graph, builtinOperators())),
                 "x = Input() {shape: N×4; type: f32} -> f32 N×4\n"
                 "p = Input() {shape: scalar; type: bool} -> bool scalar\n"
                 "gate = Switch(x, p) -> f32 N×4, f32 N×4\n"
                 "dense = Gemm(gate:1, @dense.weight, @dense.bias) {transB: 1; units: 2} -> f32 N×2 if p\n");
    }

    void reportsEachRootCauseOnceWithItsPort() {
        Sketch sketch;
        sketch.input("a", "2x3").input("b", "2x4").input("n", "3", "i64");
        sketch.add("sum", "Add", "a, b")
            .add("after", "Relu", "sum")
            .add("mixed", "Mul", "a, n")
            .add("loose", "Relu", "");
        QCOMPARE(sketch.problems(),
                 "sum: shapes 2×3 and 2×4 do not match, and neither broadcasts to the other\n"
                 "mixed: B is i64, but A is f32\n"
                 "loose: its input is not connected");
        const Analysis analysis = analyze(sketch.graph, builtinOperators());
        QCOMPARE(analysis.diagnostics[1].port, std::optional(1));
        QCOMPARE(analysis.of(sketch.id("after")).state, NodeState::Blocked);
    }

    void explainsWhatIsWrong_data() {
        QTest::addColumn<QString>("op");
        QTest::addColumn<QString>("attributes");
        QTest::addColumn<QString>("message");
        QTest::newRow("rank") << "Gemm" << ""
                              << "expected batch × features, got 1×6×4×4; put a Flatten before it";
        QTest::newRow("wired default") << "Input" << "" << "its default must be a stored tensor";
        QTest::newRow("groups") << "Conv" << "group=4"
                                << "6 channels and 16 filters must both divide into 4 groups";
        QTest::newRow("no filters") << "Conv" << "filters=0" << "filters must be at least 1";
        QTest::newRow("huge") << "Conv" << "filters=100000000" << "the limit is";
        QTest::newRow("kernel rank") << "Conv" << "kernel_shape=3"
                                     << "a kernel of 3 does not suit an input of 1×6×4×4";
        QTest::newRow("stride") << "Conv" << "strides=0,1" << "strides must be from 1";
        QTest::newRow("window") << "MaxPool" << "kernel_shape=5,5"
                                << "a window of 5 does not fit a side of 4";
        QTest::newRow("pads") << "MaxPool" << "pads=2,2,2,2" << "must be smaller than the window";
        QTest::newRow("choice") << "MaxPool" << "auto_pad=same"
                                << "the attribute 'auto_pad' is same; it can be SAME_UPPER";
        QTest::newRow("axis") << "Softmax" << "axis=4" << "there is no axis 4 in a tensor of rank 4";
        QTest::newRow("opset") << "Squeeze" << "axes=0" << "Squeeze has no attribute 'axes' in opset 21";
    }

    void explainsWhatIsWrong() {
        QFETCH(const QString, op);
        QFETCH(const QString, attributes);
        QFETCH(const QString, message);
        Sketch sketch;
        sketch.input("x", "1x6x4x4").add("node", op.toStdString(), "x", attributes.toStdString());
        const std::vector<Diagnostic> problems = analyze(sketch.graph, builtinOperators()).diagnostics;
        QCOMPARE(problems.size(), 1U);
        TY_CONTAINS(problems[0].message, message.toStdString());
    }

    void everyOperatorSurvivesEveryInput() {
        for (const Operator& definition : builtinOperators().operators()) {
            if (definition.isPort)
                continue;
            for (const char* shape :
                 {"scalar", "0", "N", "2x0", "?x?x?", "0x2x3x3", "1x0x3x3", "2x3x0x4", "1x1x1x1x1x1"}) {
                Sketch sketch;
                sketch.input("x", shape).add("node", definition.type, definition.inputs.empty() ? "" : "x");
                const Analysis analysis = analyze(sketch.graph, builtinOperators());
                // It is valid, or it says why not; and what is valid, the reference and oneDNN run alike.
                QCOMPARE(analysis.of(sketch.id("node")).canRun(), analysis.diagnostics.empty());
                if (analysis.hasErrors() || definition.outputs.empty() || !isConcrete(parseShape(shape)))
                    continue;
                sketch.output("node");
                QCOMPARE_LT(relativeError(runOnce(sketch.graph)[0],
                                          runOnce(sketch.graph, {{BackendKind::Reference}})[0]),
                            1e-5);
            }
        }
    }

    void layersKeepWeightsThatStillFit() {
        Sketch sketch;
        sketch.input("x", "1x3x8x8")
            .add("first", "Conv", "x", "filters=4")
            .add("second", "Conv", "first", "filters=5");
        const Graph before = sketch.graph;
        sketch.graph.update(sketch.id("first"),
                            [](Node& node) { node.attributes["strides"] = Integers{2, 2}; });
        QVERIFY(fitParameters(sketch.graph, builtinOperators()).empty());
        QVERIFY(sketch.graph.weights() == before.weights());

        sketch.graph.update(sketch.id("first"),
                            [](Node& node) { node.attributes["filters"] = std::int64_t{6}; });
        QCOMPARE(fitParameters(sketch.graph, builtinOperators()).size(), 2U);
        QCOMPARE(toString(sketch.graph.weights().at("second.weight").tensor.extents()), "5×6×3×3");
        QCOMPARE(parameterCount(sketch.graph, builtinOperators()), 6 * 27 + 6 + 5 * 54 + 5);
    }

    void quantisedWeightsCountAsParameters() {
        const Graph graph = importText("g (float[1,2] x) => (float[1,3] y) "
                                       "<int8[2,3] steps = {1, 2, 3, 4, 5, 6}, float scale = {0.5}> "
                                       "{ [wide] w = DequantizeLinear(steps, scale) \n y = MatMul(x, w) }");
        QCOMPARE(parameterCount(graph, builtinOperators()), 6);
        QCOMPARE(parameterCount(graph, builtinOperators(), *graph.findNode("wide")), 6);
    }

    void settingsThatDisagreeWithTheWeightsAreAProblem() {
        Sketch sketch;
        sketch.input("x", "1x4").add("dense", "Gemm", "x", "units=3");
        sketch.graph.update(sketch.id("dense"),
                            [](Node& node) { node.attributes["units"] = std::int64_t{2}; });
        QCOMPARE(sketch.problems(), "dense: its settings ask for a weight of 2×4, but the stored one is 3×4");
        sketch.graph.update(sketch.id("dense"),
                            [](Node& node) { node.attributes["units"] = std::int64_t{0}; });
        QVERIFY(fitParameters(sketch.graph, builtinOperators()).empty());
        TY_CONTAINS(sketch.problems(), "dense: units must be at least 1");
    }

    void resizingASharedWeightLeavesItsOtherReaderAlone() {
        Sketch sketch;
        sketch.input("x", "1x4").add("a", "Gemm", "x", "units=4").add("b", "Gemm", "a", "units=4");
        sketch.graph.connect({sketch.id("b"), 1}, Binding{"a.weight"});
        const Tensor shared = sketch.graph.weights().at("a.weight").tensor;
        sketch.graph.update(sketch.id("b"), [](Node& node) { node.attributes["units"] = std::int64_t{2}; });
        fitParameters(sketch.graph, builtinOperators());
        QCOMPARE(sketch.problems(), "");
        QVERIFY(sketch.graph.weights().at("a.weight").tensor == shared);
    }

    void verifierNamesTheNodesOfACycle() {
        Sketch sketch;
        sketch.input("x", "2").add("a", "Add", "x, x").add("b", "Relu", "a").add("c", "Relu", "b");
        sketch.graph.connect({sketch.id("a"), 1}, Value{sketch.id("b"), 0});
        TY_FAILS_WITH(verify(sketch.graph), "cycle: a → b → a");
        sketch.graph.connect({sketch.id("a"), 1}, Value{sketch.id("x"), 3});
        TY_FAILS_WITH(verify(sketch.graph), "a: input 1 is wired to port 3 of x");
    }
};

TY_SUITE("analysis", AnalysisTest);

} // namespace ty::test

#include "analysis_test.moc"
