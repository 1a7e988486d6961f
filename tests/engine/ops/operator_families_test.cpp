#include "engine/edit/parameters.h"
#include "engine/inspect/tensor_digest.h"
#include "engine/ops/builtin.h"
#include "tests/support/specimens.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class OperatorFamiliesTest : public QObject {
    Q_OBJECT

private slots:
    void everyCodeOfASmallFloatSurvivesDecoding() {
        for (const ElementTraits& traits : elementTypes) {
            for (int code = 0;
                 (isLowBitFloat(traits.type) || isHalf(traits.type)) && code < 1 << bitsOf(traits.type);
                 ++code) {
                const auto bits = static_cast<std::uint16_t>(code);
                const Tensor stored = Tensor::fromBytes(
                    traits.type, {}, std::as_bytes(std::span(&bits, 1)).first(traits.bytes));
                QVERIFY2(std::isnan(stored.at(0)) ||
                             Tensor::fromValues(traits.type, {}, {stored.at(0)}) == stored,
                         std::format("{} {}", traits.name, code).c_str());
            }
        }
    }

    void lowBitTypesAreMovedButNotComputedIn() {
        Sketch sketch;
        sketch.input("x", "1x2", "i4").add("turned", "Transpose", "x").output("turned");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "i4 [[-8, 7]]"}})), "i4 [[-8], [7]]");
        QCOMPARE(sketch.add("sum", "Add", "x, x").problems(),
                 "sum: Add is not defined for the type i4; cast or dequantise it first");
        QVERIFY(errorOf([] { literal("i4 [8]"); }) != "no error");
    }

    void heavyArithmeticRunsOnOneDnn() {
        std::set<std::string> onPrimitives;
        for (const Specimen& specimen : specimens("f32")) {
            const Session session(specimen.graph, {});
            for (const StepInfo& step : session.steps()) {
                if (step.impl != portableImpl && step.impl != builtInImpl && step.kind != "reorder" &&
                    step.nodeNames[0] == "it")
                    onPrimitives.insert(specimen.node().op);
            }
        }
        for (const char* op : {"ConvTranspose", "LayerNormalization", "LSTM", "GRU", "RNN", "Einsum", "Gelu",
                               "Sigmoid", "Clip", "LogSoftmax", "Resize"})
            QVERIFY2(onPrimitives.contains(op), op);
    }

    void aLonePixelIsEnlargedOnEveryKernel() {
        Sketch sketch;
        sketch.input("x", "1x16x1x1").add("it", "Resize", "x", "mode=linear").output("it");
        SessionOptions options;
        const Tensor expected = runOnce(sketch.graph, {{BackendKind::Reference}})[0];
        QCOMPARE_LT(relativeError(runOnce(sketch.graph, options)[0], expected), 1e-6);
        options.settings.optimisations.switchOff("kernels");
        QCOMPARE_LT(relativeError(runOnce(sketch.graph, options)[0], expected), 1e-6);
    }

    void halfFloatLayersRunOnOneDnnToo() {
        Sketch sketch;
        sketch.input("x", "2x8", "f16").add("dense", "Gemm", "x", "units=4").output("dense");
        const Session session(sketch.graph, {});
        const auto product = std::ranges::find(session.steps(), "matmul", &StepInfo::kind);
        QVERIFY(product != session.steps().end() && product->impl != portableImpl);
        QCOMPARE(stepsOfKind(session, "cast"), "dense; dense");
    }

    void aRealSignalMayLackItsLastAxis() {
        Sketch sketch;
        sketch.input("x", "1x4")
            .add("it", "STFT", "x")
            .bind("it", 1, "i64 2")
            .bind("it", 3, "i64 2")
            .add("whole", "Cast", "it", "to=6")
            .output("whole");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[[1, 2, 5, 3]]"}})),
                 "i32 [[[[3, 0], [-1, 0]], [[8, 0], [2, 0]]]]");
    }

    void theLastStatesOfRecurrentLayersAgreeOnBothBackEnds() {
        for (const auto& [op, states] : {std::pair{"LSTM", 2}, {"GRU", 1}, {"RNN", 1}}) {
            Sketch sketch;
            sketch.input("x", "4x3x2").add("it", op, "x", "hidden_size=5; direction=bidirectional");
            for (int port = 1; port <= states; ++port)
                sketch.output(std::format("it:{}", port));
            const std::vector<Tensor> expected = runOnce(sketch.graph, {{BackendKind::Reference}});
            const std::vector<Tensor> actual = runOnce(sketch.graph);
            for (int index = 0; index < states; ++index)
                QCOMPARE_LT(relativeError(actual[index], expected[index]), 1e-5);
        }
    }

    /// The bounds are inputs, so nothing else tells the two primitives apart.
    void clipsWithOtherBoundsShareNoPrimitive() {
        Sketch sketch;
        sketch.input("x", "1x2");
        for (const char* bound : {"3", "5"}) {
            const std::string name = std::string("below") + bound;
            sketch.add(name + "_sum", "Add", "x, x")
                .add(name, "Clip", name + "_sum")
                .bind(name, 2, bound)
                .output(name);
        }
        const SessionOptions options = withInputs({{"x", "[[1, 4]]"}});
        QCOMPARE(resultsOf(sketch.graph, options), "[[2, 3]] | [[2, 5]]");
        QCOMPARE(stepsOfKind(Session(sketch.graph, options), "eltwise"), "");
    }

    void integerProductsDoNotSaturate() {
        Sketch sketch;
        sketch.input("a", "1x600", "u8")
            .input("b", "600x1", "i8")
            .add("it", "MatMulInteger", "a, b")
            .output("it");
        SessionOptions options;
        options.inputs.tensors = {
            {"a", Tensor::generate(ElementType::U8, {1, 600}, [](std::int64_t) { return 255; })},
            {"b", Tensor::generate(ElementType::I8, {600, 1}, [](std::int64_t) { return -127; })}};
        QCOMPARE(resultsOf(sketch.graph, options), "i32 [[-19431000]]");
    }

    void aSplitHasAPortForEachPart() {
        Sketch sketch;
        sketch.input("x", "1x5")
            .add("split", "Split", "x", "num_outputs=3")
            .add("last", "Neg", "split:2")
            .output("last");
        const SessionOptions options = withInputs({{"x", "[[1, 2, 3, 4, 5]]"}});
        QCOMPARE(resultsOf(sketch.graph, withGradients(options, sketch.graph, "x")),
                 "[[-5]] | [[0, 0, 0, 0, -1]]");
        sketch.set("split", "num_outputs=2");
        fitParameters(sketch.graph, builtinOperators());
        QCOMPARE(sketch.graph.findNode("split")->outputCount(), 2);
        QCOMPARE(sketch.problems(), "last: its input is not connected");
    }

    void aGradientThatIsMissingIsRefusedAndNotZero() {
        Sketch sketch;
        sketch.input("x", "4x1x2").add("memory", "LSTM", "x", "clip=3").output("memory:0");
        TY_FAILS_WITH(runOnce(sketch.graph, withGradients({}, sketch.graph, "x")),
                      "memory: its gradient cannot be computed with");
    }

    void noiseIsNewInEachRunAndFollowsItsDistribution() {
        Sketch sketch;
        sketch.add("noise", "RandomNormal", "", "shape=4000; mean=3; scale=2").output("noise");
        Session session(sketch.graph, {});
        session.run();
        const Tensor first = session.output(0);
        session.run();
        QVERIFY(session.output(0) != first);
        const TensorStatistics statistics = statisticsOf(first);
        QCOMPARE_LT(std::abs(statistics.mean - 3), 0.1);
        QCOMPARE_LT(std::abs(statistics.deviation - 2), 0.1);
    }

    void anIndexOutOfRangeIsAnErrorOfItsNode() {
        for (const char* op : {"GatherElements", "GatherND", "ScatterElements"}) {
            Sketch sketch;
            sketch.input("x", "2x1")
                .input("at", "1x1", "i64")
                .input("new", "1x1")
                .add("it", op, op[0] == 'S' ? "x, at, new" : "x, at")
                .output("it");
            TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"at", "i64 [[2]]"}})),
                          "it: there is no index 2 on an axis of 2");
        }
    }
};

TY_SUITE("operator_families", OperatorFamiliesTest);

} // namespace ty::test

#include "operator_families_test.moc"
