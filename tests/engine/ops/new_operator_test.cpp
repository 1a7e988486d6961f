#include "engine/core/random.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/pointwise.h"
#include "engine/ops/common/settings.h"
#include "engine/quantise/quantisation.h"
#include "engine/session/resizing.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

/// An activation that the engine has never heard of, defined by one row here and nowhere else.
class NewOperatorTest : public QObject {
    Q_OBJECT

    static Sketch twoLayers(const std::string& shape = "1x16x12x12") {
        Sketch sketch;
        sketch.input("x", shape)
            .add("conv1", "Conv", "x", "filters=16")
            .add("snake", "Snake", "conv1", "alpha=2");
        sketch.add("conv2", "Conv", "snake", "filters=16");
        return sketch;
    }

    static double errorAgainstReference(const Graph& graph, SessionOptions options = {}) {
        const Tensor actual = runOnce(graph, options).at(0);
        options.settings.backend = BackendKind::Reference;
        return relativeError(actual, runOnce(graph, options).at(0));
    }

    static StepInfo stepOfSnake(const Graph& graph, const SessionOptions& options = {}) {
        const Session session(graph, options);
        for (const StepInfo& step : session.steps()) {
            if (!step.isReorder() && step.kind != "quantization" &&
                std::ranges::count(step.nodeNames, "snake") > 0)
                return step;
        }
        return {};
    }

private slots:
    void initTestCase() {
        using ops::Coefficients;
        registerOperator(
            ops::pointwise({"Snake",
                            "Snake",
                            {},
                            "1 + x + sin²(alpha × x).",
                            [](double x, Coefficients k) { return 1 + x + std::pow(std::sin(k.a * x), 2); },
                            [](double x, Coefficients k) { return 1 + k.a * std::sin(2 * k.a * x); },
                            {ops::realAttribute("alpha", "Alpha", 1, "The frequency.")},
                            {},
                            ownDomain},
                           Category::Activate));
    }

    void anExportRefusesItByName() {
        const Scratch scratch;
        TY_FAILS_WITH(saveModel(scratch / "model.onnx", {twoLayers().output("conv2").graph}),
                      "ONNX has no operator that does what Snake does");
    }

    void itRunsAndHasAGradient() {
        Sketch sketch;
        sketch.input("x", "1").add("snake", "Snake", "x", "alpha=2").output("snake");
        const auto results =
            runOnce(sketch.graph, withGradients(withInputs({{"x", "[0.5]"}}), sketch.graph, "x"));
        QCOMPARE(static_cast<float>(results.at(0).at(0)),
                 static_cast<float>(1.5 + std::pow(std::sin(1.0), 2)));
        QCOMPARE(static_cast<float>(results.at(1).at(0)), static_cast<float>(1 + 2 * std::sin(2.0)));
    }

    void itIsFusedIntoTheLayerBeforeIt_data() {
        QTest::addColumn<bool>("usesOurKernels");
        QTest::newRow("our kernels") << true;
        QTest::newRow("oneDNN's") << false;
    }

    void itIsFusedIntoTheLayerBeforeIt() {
        QFETCH(const bool, usesOurKernels);
        SessionOptions options;
        for (const Optimisation which : {Optimisation::Kernels, Optimisation::Winograd})
            options.settings.optimisations.set(which, usesOurKernels);
        const Graph graph = twoLayers().output("conv2").graph;
        QCOMPARE(stepOfSnake(graph, options).title(), "conv1 + snake");
        QCOMPARE_LT(errorAgainstReference(graph, options), 1e-5);
    }

    void itLeavesTheZerosOfAPaddedLayoutAlone() {
        Sketch sketch;
        sketch.input("x", "1x5x9x9").add("conv1", "Conv", "x", "filters=5").add("snake", "Snake", "conv1");
        sketch.add("conv2", "Conv", "snake", "filters=3").output("conv2");
        SessionOptions options;
        options.settings.optimisations.set(Optimisation::Kernels, false);
        QCOMPARE_LT(errorAgainstReference(sketch.graph, options), 1e-5);
    }

    void byItselfItKeepsItsInputsLayout() {
        if (!hasVectorKernels())
            TY_SKIP("without AVX2, convolutions choose a blocked layout");
        // A second reader keeps it out of the convolution.
        const Graph graph = twoLayers().add("sum", "Add", "conv1, conv2").output("sum").graph;
        const StepInfo step = stepOfSnake(graph);
        QCOMPARE(step.title(), "snake");
        QCOMPARE(step.layouts, "nhwc");
        QCOMPARE_LT(errorAgainstReference(graph), 1e-5);
    }

    void itIsFusedIntoInt8Layers() {
        const Graph graph = twoLayers().output("conv2").graph;
        Random random("calibration");
        const Tensor x = Tensor::generate(ElementType::F32, {1, 16, 12, 12},
                                          [&](std::int64_t) { return random.uniform(-1, 1); });
        const auto [quantised, report] =
            quantise(graph, {}, {{{"x", x}}}, {.largestQuantisedWeight = largestSevenBitWeight});
        QCOMPARE(std::ranges::count(report.layers, LayerForm::Static, &QuantisedLayer::form), 2);
        QCOMPARE_GT(report.leastCosine().value_or(0), 0.999);

        SessionOptions inEachRun;
        inEachRun.settings.precision = Precision::Int8;
        for (const StepInfo& step : {stepOfSnake(quantised), stepOfSnake(graph, inEachRun)}) {
            QCOMPARE(step.kind, "convolution");
            QCOMPARE(step.nodeNames.front(), "conv1");
        }
        const SessionOptions onX{.inputs = {.tensors = {{"x", x}}}};
        QCOMPARE_LT(relativeError(runOnce(quantised, onX).at(0), runOnce(graph, onX).at(0)), 0.05);
    }

    void aBakedBatchGrowsThroughIt() {
        Sketch sketch = twoLayers();
        sketch.add("flat", "Reshape", "snake").bind("flat", 1, "i64 [1, -1]").output("flat");
        const Graph before = sketch.graph;
        sketch.set("x", "shape=4,16,12,12");
        resizeInputs(before, sketch.graph);
        QCOMPARE(runOnce(sketch.graph).at(0).extents().front(), 4);
    }
};

TY_SUITE("new_operator", NewOperatorTest);

} // namespace ty::test

#include "new_operator_test.moc"
