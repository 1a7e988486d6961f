#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/session/resizing.h"
#include "engine/train/preparation.h"
#include "engine/train/trainer.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <numeric>

namespace ty::test {

/// What needs no PyTorch. tests/models/check_small_modules.py trains its exports beside it.
class ImportedTrainingTest : public QObject {
    Q_OBJECT

    static DataSet dataOf(const std::string& inputs, const std::string& labels) {
        DataPart part{{columnOf(literal(inputs), "x.npy")},
                      columnOf(literal(labels), "y.npy"),
                      std::vector<std::int64_t>(literal(inputs).extents()[0])};
        std::iota(part.samples.begin(), part.samples.end(), 0);
        return {part};
    }

    static Trainer trainerOf(const Graph& graph,
                             const DataSet& data = dataOf("[[1.0, 0], [3, 2]]", "i64 [0, 1]")) {
        return {Task(graph, ops::LossKind::CrossEntropy), data, {.epochs = 1, .batch = 2}};
    }

    static double accuracyOf(const Graph& graph, const DataSet& data,
                             std::optional<std::int64_t> classAxis = {}) {
        Task task(graph, ops::LossKind::CrossEntropy, classAxis);
        return evaluate(task, task.batchesOf(data.training), 2, {}).accuracy.value_or(-1);
    }

    static Graph rescaled() {
        return importText(
            R"(g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1,2,3,4}, float[2] std = {2,3}, float[2] mean = {4,5}> {
            h = Gemm(x, w)  wide = Mul(h, std)  y = Add(wide, mean) })");
    }

    static Graph grown(const std::string& graph, const std::map<std::string, std::string>& shapes) {
        const Graph before = importText(graph);
        Graph after = before;
        for (const auto& [name, shape] : shapes)
            applyShapes(after, {.shapes = {{name, parseShape(shape)}}});
        resizeInputs(before, after);
        return after;
    }

private slots:
    void whatMayBeABufferIsNotTrainedUnasked() {
        Graph graph = rescaled();
        TY_FAILS_WITH(trainerOf(graph),
                      "mean, std: the file does not say whether they are parameters or buffers");
        TY_FAILS_WITH(trainerOf(reopened(graph)), "--freeze NAME or --unfreeze NAME");
        setFrozenByName(graph, {"std"}, {"*"});
        Trainer trainer = trainerOf(graph);
        trainer.step();
        QVERIFY(trainer.state().variables().contains("mean") && !trainer.state().variables().contains("std"));
    }

    void anExportSaysWhichWeightsAreParameters() {
        const Scratch scratch;
        Graph graph = rescaled();
        setFrozenByName(graph, {"std"}, {"mean"});
        saveModel(scratch / "model.onnx", {graph});
        for (const Path& file : {scratch / "model.onnx",
                                 Path(TENSORYARD_SOURCE_DIR "/tests/formats/weight-record-1/model.onnx")}) {
            const Model again = loadModel(file, builtinOperators());
            QVERIFY(again.graph.weights() == graph.weights());
            QVERIFY(again.metadata.model.properties.empty());
        }
    }

    void aNormGetsStatisticsOfItsOwnAndStoresTheUnbiasedVariance() {
        Graph graph =
            importText(R"(g (float[N,2] x) => (float[N,2] y) <float[2] ones = {1,1}, float[2] zeros = {0,0}> {
            [norm] y = BatchNormalization(x, ones, zeros, zeros, ones) })");
        Trainer trainer = trainerOf(graph);
        trainer.step();
        trainer.applyTo(graph);
        QCOMPARE_LT(relativeError(graph.weights().at("norm.running_var").tensor, literal("[1.1, 1.1]")),
                    1e-6);
        QCOMPARE_LT(relativeError(graph.weights().at("norm.running_mean").tensor, literal("[0.2, 0.1]")),
                    1e-6);
        TY_FAILS_WITH(trainerOf(graph, dataOf("[[1.0, 0]]", "i64 [0]")), "one value for each channel");
    }

    void equalFreshWeightsThatSeveralLayersReadAreInDoubt() {
        const auto withBias = [](const std::string& bias) {
            return importText("g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1,2,3,4}, float[2] b = {" +
                              bias + "}> { h = Gemm(x, w, b)  y = Gemm(h, w, b) }");
        };
        TY_FAILS_WITH(trainerOf(withBias("0, 0")), "b: several nodes read each");
        QCOMPARE(trainerOf(withBias("2, 3")).stepsInAll(), 1);
    }

    void theClassAxisComesFromTheSoftmaxOrTheLabels() {
        const auto tagger = [](const std::string& last) {
            return importText("g (float[N,T,C] x) => (float[N,T,C] y) { y = " + last + "(x) }");
        };
        QCOMPARE(accuracyOf(tagger("Relu"), dataOf("[[[9.0, 1], [8, 2], [1, 3]]]", "i64 [[0, 0, 1]]")), 1.0);
        QCOMPARE(accuracyOf(tagger("Relu"), dataOf("[[[9.0, 8, 1], [1, 2, 3]]]", "i64 [[0, 0, 1]]")), 1.0);
        const DataSet square = dataOf("[[[9.0, 1], [8, 2]]]", "i64 [[0, 0]]");
        QCOMPARE(accuracyOf(tagger("Softmax"), square), 1.0);
        TY_FAILS_WITH(accuracyOf(tagger("Relu"), square), "--class-axis");
        QCOMPARE(accuracyOf(tagger("Relu"), square, 1), 0.5);
        QCOMPARE(accuracyOf(tagger("Relu"), dataOf("[[[9.0, 1], [8, 2]]]", "[[[1.0, 0], [1, 0]]]")), 1.0);
    }

    void targetsThatAreNoClassesNeedALossToBeChosen() {
        const Graph graph = importText("g (float[N,2] x) => (float[N,2] y) { y = Relu(x) }");
        TY_FAILS_WITH(accuracyOf(graph, dataOf("[[1.0, 2], [3, 4]]", "[[0.0, 1], [0.7, 0.9]]")),
                      "sample 1: its labels are not class probabilities");
    }

    void aDropoutThatWasExportedInTrainingModeIsOffInTests() {
        const Graph graph =
            importText(R"(g (float[N,2] x) => (float[N,2] y) <float ratio = {0.99}, bool on = {1}> {
            y = Dropout(x, ratio, on) })");
        QCOMPARE(accuracyOf(graph, dataOf("[[1.0, 2], [1, 3], [1, 4]]", "i64 [1, 1, 1]")), 1.0);
    }

    void weightsThatNoGradientReachesAreNamed() {
        const Graph graph = importText(R"(g (float[N,2] x) => (float[N,2] y, float[N,2] spare)
            <float[2,2] early = {1,2,3,4}, float[2,2] late = {2,1,4,3}, float[2,2] aside = {3,1,2,4}> {
            h = Gemm(x, early)  whole = Floor(h)  y = Gemm(whole, late)  spare = Gemm(x, aside) })");
        Trainer trainer = trainerOf(graph);
        trainer.step();
        QCOMPARE(trainer.weightsWithoutGradient(), (std::set<std::string>{"aside", "early"}));
    }

    void aBakedCountOfTheSamplesGrowsWithTheBatch() {
        const Graph graph = grown(R"(g (float[1,2] x) => (float[1] y) <int64[1,1] rows = {0}> {
            top = ArgMax<axis=1>(x)  places = Concat<axis=1>(rows, top)  y = GatherND(x, places) })",
                                  {{"x", "3x2"}});
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[[1.0, 2], [4, 3], [5, 6]]"}})), "[2, 4, 6]");
    }

    void aBatchUnderWhichSamplesGetOtherAnswersIsRefused() {
        const std::string flatLookup = R"(g (float[1,2] x) => (float[1] y) <int64[1] flat = {-1}> {
            top = ArgMax<axis=1, keepdims=0>(x)  all = Reshape(x, flat)  y = Gather(all, top) })";
        TY_FAILS_WITH(grown(flatLookup, {{"x", "3x2"}}),
                      "made for a batch of 1: at 3, the same samples get other values in y");
        const std::string firstRow =
            R"(g (float[1,2] x) => (float[1,2] y) <int64[1] flat = {-1}, int64[1,2] places = {0,1}> {
            all = Reshape(x, flat)  y = Gather(all, places) })";
        TY_FAILS_WITH(grown(firstRow, {{"x", "3x2"}}), "y still has answers for only 1 sample");
    }

    void aBatchOfOneFindsItsAxisInEachReshape() {
        const Graph graph = grown(
            R"(g (float[1,2,3] x) => (float[1,2,3] y) <int64[2] merged = {2,3}, int64[3] apart = {2,1,3}> {
            steps = Transpose<perm=[1,0,2]>(x)  rows = Reshape(steps, merged)  shares = Softmax(rows)
            back = Reshape(shares, apart)  y = Transpose<perm=[1,0,2]>(back) })",
            {{"x", "4x2x3"}});
        const Graph plain = importText("g (float[4,2,3] x) => (float[4,2,3] y) { y = Softmax(x) }");
        QCOMPARE_LT(relativeError(runOnce(graph)[0], runOnce(plain)[0]), 1e-6);
    }

    void masksAreFlippedWithTheirPictures() {
        const DataSet data = dataOf("[[[[1.0, 2, 3], [4, 5, 6]]]]", "i64 [[[1, 2, 3], [4, 5, 6]]]");
        const BatchMaker batches(data.training,
                                 dataInputsOf(Sketch().input("x", "Nx1x2x3").output("x").graph));
        for (int seed = 0; seed < 9; ++seed) {
            const Batch batch = batches.make(data.training.samples, {true, 1}, std::to_string(seed));
            QCOMPARE(valuesOf(batch.labels.value_or(Tensor())), valuesOf(batch.inputs.at("x")));
        }
    }
};

TY_SUITE("imported_training", ImportedTrainingTest);

} // namespace ty::test

#include "imported_training_test.moc"
