#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class OperatorsTest : public QObject {
    Q_OBJECT

    static Sketch single(const std::string& op, const std::string& attributes, const std::string& shape) {
        return Sketch().input("x", shape).add("node", op, "x", attributes).output("node");
    }

    /// On both back ends.
    static void expect(const Sketch& sketch, const std::string& input, const std::string& output) {
        for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn}) {
            const Tensor result = runOnce(sketch.graph, withInputs({{"x", input}}, backend))[0];
            QVERIFY2(relativeError(result, literal(output)) < 1e-5,
                     (text(result) + " is not " + output).c_str());
        }
    }

private slots:
    void poolsWithCeilMode() {
        const std::string window = "kernel_shape=3; strides=2; pads=1,1; ceil_mode=1";
        expect(single("AveragePool", window + "; count_include_pad=1", "1x1x4"), "[[[1, 2, 3, 4]]]",
               "[[[1, 3, 2]]]");
        expect(single("AveragePool", window, "1x1x4"), "[[[1, 2, 3, 4]]]", "[[[1.5, 3, 4]]]");
        expect(single("MaxPool", "kernel_shape=3; strides=3; pads=1,1; ceil_mode=1", "1x1x5"),
               "[[[1, 2, 3, 4, 5]]]", "[[[2, 5]]]");
    }

    void roundsUpWithoutPaddingToo() {
        expect(single("MaxPool", "kernel_shape=2; strides=3; auto_pad=VALID; ceil_mode=1", "1x1x4"),
               "[[[1, 2, 3, 4]]]", "[[[2, 4]]]");
    }

    void samePaddingPutsTheOddCellWhereItSays() {
        expect(single("MaxPool", "kernel_shape=2; strides=2; auto_pad=SAME_UPPER", "1x1x5"),
               "[[[1, 2, 3, 4, 5]]]", "[[[2, 4, 5]]]");
        expect(single("MaxPool", "kernel_shape=2; strides=2; auto_pad=SAME_LOWER", "1x1x5"),
               "[[[1, 2, 3, 4, 5]]]", "[[[1, 3, 5]]]");
    }

    void convolvesInGroupsWithDilation() {
        Sketch sketch = single(
            "Conv", "filters=2; group=2; kernel_shape=2; strides=1; dilations=2; auto_pad=VALID", "1x2x4");
        sketch.bind("node", 1, "[[[1, 10]], [[-1, 1]]]").bind("node", 2, "[0.5, 0]");
        expect(sketch, "[[[1, 2, 3, 4], [1, 4, 9, 16]]]", "[[[31.5, 42.5], [8, 12]]]");
    }

    void normalisesAcrossChannels() {
        expect(single("LRN", "size=3; alpha=1", "1x3x1x1"), "[[[[1]], [[2]], [[3]]]]",
               "[[[[0.479207]], [[0.544546]], [[0.854815]]]]");
        // An even window reaches one channel up: 1 / (1 + 5), 2 / (1 + 13), 3 / (1 + 9).
        expect(single("LRN", "size=2; alpha=2; beta=1", "1x3x1x1"), "[[[[1]], [[2]], [[3]]]]",
               "[[[[0.1666667]], [[0.1428571]], [[0.3]]]]");
    }

    void aSpatialMeanIsGlobalPooling() {
        Sketch sketch = single("ReduceMean", "", "1x2x2x2");
        expect(sketch.bind("node", 1, "i64 [-1, -2]"), "[[[[1, 2], [3, 4]], [[0, 0], [0, 8]]]]",
               "[[[[2.5]], [[2]]]]");
        QCOMPARE(stepsOfKind(Session(sketch.graph, {}), "pooling"), "node");
        expect(sketch.bind("node", 1, "i64 [1, 3]"), "[[[[1, 2], [3, 4]], [[0, 0], [0, 8]]]]",
               "[[[[0.75], [3.75]]]]");
    }

    void softmaxFollowsItsOpset() {
        Sketch sketch = single("Softmax", "axis=1", "1x2x2");
        expect(sketch, "[[[7, 7], [7, 7]]]", "[[[0.5, 0.5], [0.5, 0.5]]]");
        sketch.graph.update(sketch.id("node"), [](Node& node) { node.opset = 11; });
        expect(sketch, "[[[7, 7], [7, 7]]]", "[[[0.25, 0.25], [0.25, 0.25]]]");
    }

    void integersAreExactAndWrap() {
        Sketch sketch;
        sketch.input("x", "2", "i64").add("node", "Add", "x").bind("node", 1, "i64 1").output("node");
        QCOMPARE(text(runOnce(sketch.graph,
                              withInputs({{"x", "i64 [9007199254740992, 9223372036854775807]"}}))[0]),
                 "i64 [9007199254740993, -9223372036854775808]");
    }

    void doublesKeepTheirPrecision() {
        Sketch sketch;
        sketch.input("x", "1x2", "f64")
            .add("node", "Gemm", "x", "units=1; bias=0")
            .bind("node", 1, "f64 [[1, 1]]")
            .output("node");
        QCOMPARE(text(runOnce(sketch.graph, withInputs({{"x", "f64 [[1, 1e-12]]"}}))[0]),
                 "f64 [[1.000000000001]]");
    }

    void concatSkipsEmptyTensors() {
        Sketch sketch;
        sketch.input("x", "3").input("none", "0").add("node", "Concat", "none, x", "axis=0").output("node");
        expect(sketch, "[1, 2, 3]", "[1, 2, 3]");
    }

    void flopsCountAMultiplyAddAsTwo() {
        const Sketch sketch = single("Conv", "filters=32; group=2", "2x4x28x28");
        QCOMPARE(flopsOf(sketch.graph, builtinOperators(), analyze(sketch.graph, builtinOperators()),
                         sketch.id("node")),
                 2.0 * (2 * 32 * 28 * 28) * (2 * 9));
    }
};

TY_SUITE("operators", OperatorsTest);

} // namespace ty::test

#include "operators_test.moc"
