#include "engine/ops/builtin.h"
#include "engine/passes/passes.h"
#include "engine/session/lookup.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class PassesTest : public QObject {
    Q_OBJECT

private slots:
    void fusesBatchNormIntoTheWeights() {
        Sketch sketch;
        sketch.input("x", "1x1x1x1")
            .add("conv", "Conv", "x", "filters=1; kernel_shape=1,1")
            .bind("conv", 1, "[[[[2]]]]")
            .bind("conv", 2, "[1]");
        sketch.add("norm", "BatchNormalization", "conv", "epsilon=1").output("norm");
        sketch.bind("norm", 1, "[3]").bind("norm", 2, "[0.5]").bind("norm", 3, "[5]").bind("norm", 4, "[3]");
        optimize(sketch.graph, builtinOperators());
        QVERIFY(!sketch.graph.findNode("norm"));
        QCOMPARE(text(*sketch.graph.boundTensor(*sketch.graph.findNode("conv"), 1)), "[[[[3]]]]");
        QCOMPARE(text(*sketch.graph.boundTensor(*sketch.graph.findNode("conv"), 2)), "[-5.5]");
    }

    void aResidualBlockIsTwoPrimitives() {
        Sketch sketch;
        sketch.input("x", "1x16x14x14")
            .add("conv1", "Conv", "x")
            .add("norm1", "BatchNormalization", "conv1")
            .add("relu1", "Relu", "norm1");
        sketch.add("conv2", "Conv", "relu1")
            .add("norm2", "BatchNormalization", "conv2")
            .add("drop", "Dropout", "norm2");
        sketch.add("add", "Add", "x, drop").add("relu2", "Relu", "add").output("relu2");
        const Session session(sketch.graph, {});
        QCOMPARE(stepsOfKind(session, "convolution"), "conv1 + norm1 + relu1; conv2 + norm2 + add + relu2");
        // The layout is carried forward: the input and the output are all that may be reordered.
        QCOMPARE_LE(std::ranges::count(session.steps(), "reorder", &StepInfo::kind), 2);
        QCOMPARE_LE(session.steps().size(), 5U);
    }

    void aSecondReaderPreventsFusion() {
        Sketch sketch;
        sketch.input("x", "1x8x6x6")
            .add("conv", "Conv", "x")
            .add("norm", "BatchNormalization", "conv")
            .add("relu", "Relu", "conv");
        sketch.output("norm").output("relu");
        QCOMPARE(stepsOfKind(Session(sketch.graph, {}), "convolution"), "conv");
    }

    void fusionNeedsEqualGuards() {
        Sketch sketch;
        sketch.input("x", "1x16x6x6")
            .input("p", "scalar", "bool")
            .add("conv", "Conv", "x")
            .add("gate", "Switch", "x, p");
        sketch.add("add", "Add", "conv, gate:1").add("merge", "Merge", "gate:0, add").output("merge");
        QCOMPARE(stepsOfKind(Session(sketch.graph, {}), "convolution"), "conv");
    }

    void constantsCostNoStep() {
        Sketch sketch;
        sketch.input("x", "2")
            .add("a", "Constant", "", "value=[1, -2]")
            .add("b", "Relu", "a")
            .add("sum", "Add", "x, b")
            .output("sum");
        Session session(sketch.graph, withInputs({{"x", "[10, 20]"}}));
        session.run();
        QCOMPARE(session.steps().size(), 2U);
        QCOMPARE(text(session.output(0)), "[11, 20]");
    }

    void aTapSeesWhatFusionWouldRemove() {
        Sketch sketch;
        sketch.input("x", "1x1")
            .add("dense", "Gemm", "x", "units=1")
            .bind("dense", 1, "[[-2]]")
            .add("relu", "Relu", "dense")
            .output("relu");
        SessionOptions options = withInputs({{"x", "[[3]]"}});
        options.taps = {findValue(sketch.graph, "dense")};
        const std::vector<Tensor> results = runOnce(sketch.graph, options);
        QCOMPARE(text(results.at(0)), "[[0]]");
        QCOMPARE(text(results.at(1)), "[[-6]]");
    }
};

TY_SUITE("passes", PassesTest);

} // namespace ty::test

#include "passes_test.moc"
