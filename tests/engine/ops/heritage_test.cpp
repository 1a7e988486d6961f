// The worked examples of BigDL and DeepLearning.scala, in our conventions. docs/heritage.md has the mapping.

#include "engine/backends/cpu/device.h"
#include "engine/ops/builtin.h"
#include "engine/profile/recorder.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class HeritageTest : public QObject {
    Q_OBJECT

    /// The inputs are x0, x1, …
    static SessionOptions feeding(const Texts& literals) {
        SessionOptions options;
        for (const std::string& values : literals)
            options.inputs.tensors[std::format("x{}", options.inputs.tensors.size())] = literal(values);
        return options;
    }

    static Sketch around(const std::string& op, const Texts& literals, const std::string& attributes = {}) {
        Sketch sketch;
        std::string sources;
        for (const auto& [name, tensor] : feeding(literals).inputs.tensors) {
            sketch.input(name, toString(tensor.extents()), std::string(nameOf(tensor.element())));
            sources += (sources.empty() ? "" : ",") + name;
        }
        return sketch.add("it", op, sources, attributes).output("it");
    }

    static std::string resultOf(const std::string& op, const Texts& literals,
                                const std::string& attributes = {}, const std::string& gradients = {}) {
        const Graph graph = around(op, literals, attributes).graph;
        return resultsOf(graph, gradients.empty() ? feeding(literals)
                                                  : withGradients(feeding(literals), graph, gradients));
    }

    /// To the six decimals that the examples give.
    static bool isNear(const Tensor& actual, const std::vector<double>& expected) {
        return std::ranges::equal(valuesOf(actual), expected,
                                  [](double a, double b) { return std::abs(a - b) < 1e-6; });
    }

private slots:
    void averagePoolingCountsPaddingOrNot() {
        const auto pooled = [](const std::string& options) {
            return resultOf("AveragePool", {"[[[1, 2, 3, 4]]]"},
                            "kernel_shape=3; strides=2; pads=1,1; ceil_mode=1; " + options);
        };
        QCOMPARE(pooled("count_include_pad=1"), "[[[1, 3, 2]]]");
        QCOMPARE(pooled("count_include_pad=0"), "[[[1.5, 3, 4]]]");
        QCOMPARE(pooled("count_include_pad=1; divide=0"), "[[[3, 9, 6]]]");
    }

    void samePaddingPutsTheOddCellAtTheEnd() {
        QCOMPARE(
            resultOf("MaxPool", {"[[[1, 2, 3, 4, 5]]]"}, "kernel_shape=2; strides=2; auto_pad=SAME_UPPER"),
            "[[[2, 4, 5]]]");
    }

    void localResponseNorm() {
        const Sketch sketch = around("LRN", {"[[[[1]], [[2]], [[3]]]]"}, "size=3; alpha=1");
        QVERIFY(isNear(runOnce(sketch.graph, feeding({"[[[[1]], [[2]], [[3]]]]"}))[0],
                       {0.479207, 0.544546, 0.854815}));
    }

    void squeezeCanKeepTheBatch() {
        QCOMPARE(resultOf("Squeeze", {"[[[1], [2], [3]]]"}), "[1, 2, 3]");
        QCOMPARE(resultOf("Squeeze", {"[[[1], [2], [3]]]"}, "keep_batch=1"), "[[1, 2, 3]]");
    }

    void fusingBatchNormChangesNoResult() {
        Sketch sketch;
        sketch.input("x0", "1x1x1")
            .add("conv", "Conv", "x0", "filters=1; kernel_shape=1; strides=1")
            .add("norm", "BatchNormalization", "conv", "epsilon=1");
        sketch.bind("conv", 1, "[[[2]]]")
            .bind("conv", 2, "[1]")
            .bind("norm", 1, "[3]")
            .bind("norm", 2, "[0.5]")
            .bind("norm", 3, "[5]")
            .bind("norm", 4, "[3]")
            .output("norm");
        QCOMPARE(stepsOfKind(Session(sketch.graph, {}), "convolution"), "conv + norm");
        QCOMPARE(resultsOf(sketch.graph, feeding({"[[[2]]]"})), "[[[0.5]]]");
        QCOMPARE(resultsOf(sketch.graph, feeding({"[[[0]]]"})), "[[[-5.5]]]");
        QCOMPARE(resultsOf(sketch.graph, feeding({"[[[1]]]"})), "[[[-2.5]]]");
    }

    /// The largest magnitude that calibration saw, here 2, becomes the type's largest value.
    void symmetricQuantisation() {
        const auto quantised = [](const std::string& values, const std::string& limit, ElementType type) {
            Sketch sketch;
            sketch.input("x0", "3")
                .add("minus", "Neg", "x0")
                .add("magnitude", "Max", "x0, minus")
                .add("largest", "ReduceMax", "magnitude");
            sketch.add("multiplier", "Div", "_, largest")
                .bind("multiplier", 0, limit)
                .add("scaled", "Mul", "x0, multiplier")
                .add("whole", "Round", "scaled");
            return resultsOf(sketch.add("it", "Cast", "whole", std::format("to={}", traitsOf(type).onnxCode))
                                 .output("it")
                                 .graph,
                             feeding({values}));
        };
        QCOMPARE(quantised("[-2, 0.5, 1.5]", "127", ElementType::I8), "i8 [-127, 32, 95]");
        QCOMPARE(quantised("[0.5, 1.5, 2]", "255", ElementType::U8), "u8 [64, 191, 255]");
    }

    void aContainerIsChargedOnlyItsOwnTime() {
        RunTrace trace;
        trace.steps = {{0, 30}, {1, 50}};
        trace.addStep({2, 100}, 0);
        Recorder recorder(8);
        recorder.add({.timedRuns = {{.trace = trace}}});
        const Profile profile = recorder.profile(std::vector<StepInfo>(3));
        QCOMPARE((std::vector{profile.steps[0].time.totalNs, profile.steps[1].time.totalNs,
                              profile.steps[2].time.totalNs}),
                 (std::vector{30.0, 50.0, 20.0}));
    }

    void batchNormInTraining() {
        const Sketch sketch = around("BatchNormalization", {"[[1], [2], [3], [4]]"});
        for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn}) {
            SessionOptions options = feeding({"[[1], [2], [3], [4]]"});
            options.settings = {.backend = backend, .phase = Phase::Training};
            Session session(sketch.graph, options);
            session.run();
            QVERIFY(isNear(session.output(0), {-1.341635, -0.447212, 0.447212, 1.341635}));
            Graph trained = sketch.graph;
            session.training().applyTo(trained);
            QVERIFY(isNear(trained.weights().at("it.running_mean").tensor, {0.25}));
            QVERIFY(isNear(trained.weights().at("it.running_var").tensor, {1.066667}));
        }
    }

    void batchNormInInference() {
        Sketch sketch = around("BatchNormalization", {"[[1]]"});
        sketch.bind("it", 3, "[0.25]").bind("it", 4, "[1.066667]");
        QVERIFY(isNear(runOnce(sketch.graph, feeding({"[[1]]"}))[0], {0.726181}));
    }

    void trainEvaluateTrainEvaluateBuildsTwoPrimitives() {
        SessionOptions options{.settings = {.phase = Phase::Training}, .sharedBackend = cpu::makeBackend()};
        Session session(around("BatchNormalization", {"[[1, 2], [3, 5]]"}).graph, options);
        for (const Phase phase : {Phase::Training, Phase::Inference, Phase::Training, Phase::Inference}) {
            session.setPhase(phase);
            session.run();
        }
        QCOMPARE(options.sharedBackend->primitivesCreated(), 2);
    }

    void switchAndMerge() {
        Sketch sketch;
        sketch.input("x0", "scalar").input("x1", "scalar", "bool").add("gate", "Switch", "x0, x1");
        sketch.add("one", "Add", "gate:1")
            .bind("one", 1, "1")
            .add("five", "Add", "gate:0")
            .bind("five", 1, "5");
        Sketch merged = sketch;
        merged.add("merge", "Merge", "one, five").output("merge");
        QCOMPARE(resultsOf(merged.graph, feeding({"1", "true"})), "2");
        QCOMPARE(resultsOf(merged.graph, feeding({"1", "false"})), "6");
        TY_FAILS_WITH(runOnce(sketch.output("one").graph, feeding({"1", "false"})),
                      "got no value, because gate did not take the branch");
    }

    /// It goes on while its condition is true, so "stop when 9 < first" is "go on while first ≤ 9".
    void loopWithTwoVariables() {
        Sketch sketch;
        sketch.input("x0", "scalar")
            .input("x1", "scalar")
            .add("loop", "Loop", "_, _, x0", "carried=2")
            .wire("loop", 0, "_");
        sketch.add("loop/second", "BodyInput", "").wire("loop", 3, "x1");
        sketch.add("loop/one", "Add", "loop/value")
            .bind("loop/one", 1, "1")
            .add("loop/five", "Add", "loop/second")
            .bind("loop/five", 1, "5");
        sketch.add("loop/small", "LessOrEqual", "loop/one")
            .bind("loop/small", 1, "9")
            .wire("loop/go on", 0, "loop/small");
        sketch.wire("loop/next", 0, "loop/one")
            .add("loop/next second", "BodyOutput", "loop/five")
            .output("loop:0")
            .output("loop:1");
        QCOMPARE(resultsOf(sketch.graph, feeding({"1", "2"})), "10 | 47");
    }

    void whatFollowsAConstantRunsOnceButDropoutDoesNotFreeze() {
        Sketch sketch;
        sketch.add("constant", "Constant", "", "value=[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]")
            .add("after", "Neg", "constant")
            .add("drop", "Dropout", "after")
            .output("drop");
        Session session(sketch.graph, {{.phase = Phase::Training}});
        QCOMPARE(callsOf(session, "after"), 0);
        const Tensor first = session.output(0);
        session.run();
        QVERIFY(session.output(0) != first);
    }

    void stringsAreJoinedInOrder() {
        QCOMPARE(resultOf("Add", {R"("ab")", R"("c")"}), R"("abc")");
        QCOMPARE(resultOf("Add", {R"(["a", "b"])", R"(["x", "y"])"}), R"(["ax", "by"])");
    }

    void stringsFromNumbersAndSubstrings() {
        QCOMPARE(resultOf("Cast", {"i32 12"}, "to=8"), R"("12")");
        QCOMPARE(resultOf("Substr", {R"("hello")", "i64 1", "i64 3"}), R"("ell")");
    }

    void rawBytesInBothOrders() {
        QCOMPARE(resultOf("DecodeRaw", {R"("\x01\x00\x00\x01")"}, "to=5"), "i16 [1, 256]");
        QCOMPARE(resultOf("DecodeRaw", {R"("\x01\x00\x00\x01")"}, "to=5; little_endian=0"), "i16 [256, 1]");
        QCOMPARE(resultOf("DecodeRaw", {R"("\x00\x00\x80\x3F")"}, "to=1"), "[1]");
    }

    void broadcastProductAndItsGradients() {
        QCOMPARE(resultOf("Mul", {"[[1, 2], [3, 4]]", "[[10, 20]]"}, "", "x0, x1"),
                 "[[10, 40], [30, 80]] | [[10, 20], [10, 20]] | [[4, 6]]");
    }

    void matrixProductAndItsGradients() {
        QCOMPARE(resultOf("MatMul", {"[[1, 2], [3, 4]]", "[[5], [6]]"}, "", "x0, x1"),
                 "[[17], [39]] | [[5, 6], [5, 6]] | [[4], [6]]");
    }

    void aSharedValueSumsItsGradientsOnce() {
        Sketch sketch;
        sketch.input("x0", "scalar").add("h", "Neg", "x0").add("y", "Mul", "h, h").output("y");
        Session session(sketch.graph, withGradients(feeding({"3"}), sketch.graph, "h, x0"));
        QCOMPARE(callsOf(session, "h"), 1);
        QCOMPARE(callsOf(session, "h backward: X"), 1);
        QCOMPARE(text(session.output(0)) + " " + text(session.output(1)) + " " + text(session.output(2)),
                 "9 -6 6");
        QCOMPARE(3 - 0.1 * session.output(2).at(0), 2.4);
    }

    void aTieInMaxGivesNeitherAnything() {
        QCOMPARE(resultOf("Max", {"[-1, 0, 2]", "0"}, "", "x0, x1"), "[0, 0, 2] | [0, 0, 1] | 1");
    }

    void aMatrixSplitsIntoElementsAndComesBack() {
        Sketch sketch;
        sketch.input("x0", "2x2")
            .add("rows", "SplitToSequence", "x0")
            .add("row", "SequenceAt", "rows")
            .bind("row", 1, "i64 -1");
        sketch.add("cells", "SplitToSequence", "row")
            .add("cell", "SequenceAt", "cells")
            .add("again", "ConcatFromSequence", "rows");
        sketch.add("y", "Mul", "again, cell").output("y");
        QCOMPARE(resultsOf(sketch.graph, withGradients(feeding({"[[1, 2], [3, 4]]"}), sketch.graph, "x0")),
                 "[[3, 6], [9, 12]] | [[3, 3], [13, 3]]");
    }
};

TY_SUITE("heritage", HeritageTest);

} // namespace ty::test

#include "heritage_test.moc"
