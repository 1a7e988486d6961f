#include "engine/backends/cpu/device.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "engine/quantise/quantisation.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class PrecisionTest : public QObject {
    Q_OBJECT

    static Tensor noise(const Extents& extents, Random& random) {
        return Tensor::generate(ElementType::F32, extents,
                                [&](std::int64_t) { return random.uniform(-1, 2); });
    }

    static std::vector<NamedInputs> noiseRuns(const Extents& extents, int count = 12) {
        Random random("runs");
        std::vector<NamedInputs> runs(count);
        for (NamedInputs& inputs : runs)
            inputs.emplace("x", noise(extents, random));
        return runs;
    }

    static Graph residualNetwork() {
        Graph graph = Sketch()
                          .input("x", "Nx3x12x12")
                          .add("stem", "Conv", "x", "filters=16")
                          .add("norm", "BatchNormalization", "stem")
                          .add("relu", "Relu", "norm")
                          .add("pool", "MaxPool", "relu")
                          .add("inner", "Conv", "pool", "filters=16; group=2")
                          .add("sum", "Add", "inner, pool")
                          .add("relu2", "Relu", "sum")
                          .add("last", "Conv", "relu2", "filters=8")
                          .add("flat", "Flatten", "last")
                          .add("head", "Gemm", "flat", "units=10")
                          .add("y", "Output", "head")
                          .graph;
        Random random("vectors");
        disturbVectors(graph, random);
        return graph;
    }

    static QuantiseChoices sevenBits(Texts kept = {}) {
        return {.keptInF32 = std::move(kept), .largestQuantisedWeight = largestSevenBitWeight};
    }

    static std::string elementsOfLayers(const Session& session) {
        std::string elements;
        for (const StepInfo& step : session.steps()) {
            if (step.kind == "convolution" || step.kind == "matmul")
                elements += step.element + (step.isPortable() ? " portable " : " ");
        }
        return elements;
    }

    /// The fast result's distance from the reference back end's, which computes the graph as it is spelled.
    static double errorAgainstReference(const Graph& graph, const NamedInputs& inputs) {
        return relativeError(runOnce(graph, {.inputs = {inputs}})[0],
                             runOnce(graph, {{.backend = BackendKind::Reference}, {inputs}})[0]);
    }

private slots:
    void aQuantisedNetworkStaysInBytesFromLayerToLayer() {
        const std::vector<NamedInputs> runs = noiseRuns({1, 3, 12, 12});
        const auto [graph, report] = quantise(residualNetwork(), {}, runs, sevenBits());
        QVERIFY(report.leastCosine().value_or(0) > 0.995);
        QCOMPARE(report.heldOutRuns, 3);
        QVERIFY(report.nodeErrors.at("norm") > 0 && report.nodeErrors.at("head") < 0.1);
        const Session session(reopened(graph), {.inputs = {runs[0]}});
        QCOMPARE(elementsOfLayers(session), "u8 u8 u8 u8 ");
        QCOMPARE(stepsOfKind(session, "quantization"), "x_quantised; flat_quantised");
        QVERIFY(errorAgainstReference(graph, runs[1]) < 0.01);
    }

    void thePortOfAModuleDoesNotHideAQuantisedInput() {
        const Graph graph = importText(
            R"(g (uint8[1,2,4,4] q) => (float[1,2,4,4] y) <float s = {0.5}, int8[2,2,1,1] w = {1,2,3,4}> {
            d = DequantizeLinear(q, s)  port = Identity(d)  k = DequantizeLinear(w, s)  y = Conv(port, k) })");
        QCOMPARE(elementsOfLayers(Session(graph, {})), "u8 ");
    }

    void itsExportOpensWithTheSameResults() {
        const Scratch scratch;
        const std::vector<NamedInputs> runs = noiseRuns({2, 3, 12, 12});
        const Graph graph = quantise(residualNetwork(), {}, runs, sevenBits()).graph;
        saveModel(scratch / "int8.onnx", {graph});
        const Graph imported = loadModel(scratch / "int8.onnx", builtinOperators()).graph;
        QCOMPARE(runOnce(imported, {.inputs = {runs[0]}})[0], runOnce(graph, {.inputs = {runs[0]}})[0]);
        TY_FAILS_WITH(quantise(imported, {}, runs, {}), "is quantised already");
    }

    void aKeptNodeStaysInF32_data() {
        QTest::addColumn<QString>("kept");
        QTest::addColumn<QString>("elements");
        QTest::newRow("a layer") << "inner" << "u8 f32 u8 u8 ";
        QTest::newRow("the norm that is folded into one") << "norm" << "f32 u8 u8 u8 ";
    }

    void aKeptNodeStaysInF32() {
        QFETCH(const QString, kept);
        QFETCH(const QString, elements);
        const std::vector<NamedInputs> runs = noiseRuns({1, 3, 12, 12});
        const Graph graph = quantise(residualNetwork(), {}, runs, sevenBits({kept.toStdString()})).graph;
        QCOMPARE(elementsOfLayers(Session(graph, {.inputs = {runs[0]}})), elements.toStdString());
    }

    void ownErrorPointsAtTheLayerThatLosesMost() {
        Graph graph = Sketch()
                          .input("x", "1x32")
                          .add("a", "Gemm", "x", "units=32")
                          .add("b", "Gemm", "a", "units=32")
                          .add("y", "Output", "b")
                          .graph;
        // One huge feature, which the next layer ignores, leaves the others few steps.
        graph.bind(
            {graph.findNode("a")->id, 2}, "spike",
            {Tensor::generate(ElementType::F32, {32}, [](std::int64_t at) { return at == 0 ? 300 : 0; })});
        graph.bind({graph.findNode("b")->id, 1}, "blind",
                   {Tensor::generate(ElementType::F32, {32, 32},
                                     [](std::int64_t at) { return at % 33 == 0 && at > 0 ? 1 : 0; })});
        const std::vector<NamedInputs> runs = noiseRuns({1, 32});
        const QuantisationReport report = quantise(graph, {}, runs, sevenBits()).report;
        QVERIFY(report.layers[0].ownError.value_or(1) < 0.01);
        QVERIFY(report.layers[1].ownError.value_or(0) > 0.1);

        QuantiseChoices dynamic = sevenBits();
        dynamic.productsAreDynamic = true;
        const auto [smoothed, better] = quantise(graph, {}, runs, dynamic);
        QVERIFY(better.layers[1].ownError.value_or(1) < 0.05);
        QCOMPARE(elementsOfLayers(Session(smoothed, {.inputs = {runs[0]}})), "u8 u8 ");
        QVERIFY(errorAgainstReference(smoothed, runs[0]) < 1e-3);
    }

    void importedQuantisersOfEveryKindGiveWhatTheySpell_data() {
        QTest::addColumn<QString>("zero");
        QTest::addColumn<QString>("weights");
        QTest::addColumn<QString>("tail");
        const QString small =
            "int8[2,2,1,1] w = {60,-64,7,33}, float[2] ws = {0.01,0.02}, int8[2] wz = {0,0}";
        QTest::newRow("unsigned") << "uint8 z = {100}" << small << "Relu";
        QTest::newRow("signed") << "int8 z = {-20}" << small << "Sigmoid";
        QTest::newRow("weights that could saturate")
            << "uint8 z = {0}" << "int8[2,2,1,1] w = {127,127,-128,-128}, float ws = {0.004}, int8 wz = {0}"
            << "Identity";
        QTest::newRow("unsigned weights")
            << "uint8 z = {9}"
            << "uint8[2,2,1,1] w = {100,150,20,70}, float[2] ws = {0.01,0.02}, uint8[2] wz = {128,40}"
            << "Tanh";
        QTest::newRow("too wide for a byte")
            << "uint8 z = {9}" << "uint8[2,2,1,1] w = {0,255,20,70}, float ws = {0.004}, uint8 wz = {3}"
            << "Identity";
    }

    void importedQuantisersOfEveryKindGiveWhatTheySpell() {
        QFETCH(const QString, zero);
        QFETCH(const QString, weights);
        QFETCH(const QString, tail);
        const Graph graph = importText(
            QString(
                R"(g (float[1,2,9,9] x) => (float[1,2,9,9] y) <float s = {0.0077}, float t = {0.0191}, %1, %2> {
                q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  k = DequantizeLinear<axis=0>(w, ws, wz)
                c = Conv(d, k)  cq = QuantizeLinear(c, t, z)  cd = DequantizeLinear(cq, t, z)
                sum = Add(d, cd)  y = %3(sum) })")
                .arg(zero, weights, tail)
                .toStdString());
        // A sum that falls on a tie may round either way, by one of 255 steps.
        QVERIFY(errorAgainstReference(graph, noiseRuns({1, 2, 9, 9})[0]) < 0.006);
    }

    void signedBytesPassAMaxPoolOnTheFastKernels() {
        const Graph graph = importText(
            R"(g (float[1,16,9,9] x) => (float[1,16,5,5] y) <float s = {0.0077}, int8 z = {-20}> {
            q = QuantizeLinear(x, s, z)  p = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(q)
            y = DequantizeLinear(p, s, z) })");
        QCOMPARE_LT(errorAgainstReference(graph, noiseRuns({1, 16, 9, 9})[0]), 1e-6);
        const Session session(graph, {});
        QCOMPARE(std::ranges::find(session.steps(), "pooling", &StepInfo::kind)->element, "u8");
    }

    void aRunSettingLowersThePrecision() {
        const NamedInputs inputs = noiseRuns({2, 3, 12, 12})[0];
        const Tensor exact = runOnce(residualNetwork(), {.inputs = {inputs}})[0];
        for (const auto& [precision, most] : {std::pair{Precision::Bf16, 0.02}, {Precision::Int8, 0.08}}) {
            for (const bool isUnfused : {false, true}) {
                Session session(
                    residualNetwork(),
                    {.settings = {.precision = precision}, .inputs = {inputs}, .isUnfused = isUnfused});
                session.run();
                const double error = relativeError(session.output(0), exact);
                QVERIFY2(error > 1e-4 && error < most, qPrintable(QString::number(error)));
                QCOMPARE(session.conditions().precisionWarning().empty(),
                         precision == Precision::Int8 || cpu::precisionSupport().hasBf16Instructions);
            }
        }
        QCOMPARE(Session(residualNetwork(), {{.phase = Phase::Training, .precision = Precision::Int8}})
                     .conditions()
                     .precision,
                 "f32");
    }

    void aFolderHoldsAFileForEachRun() {
        const Scratch scratch;
        const Graph graph = residualNetwork();
        Random random("files");
        saveTensor(scratch / "0.npy", noise({3, 12, 12}, random), "x");
        saveTensor(scratch / "1.npy", noise({2, 3, 12, 12}, random), "x");
        const auto read = [&] {
            return calibrationRunsOf(
                openDataSet(scratch.path(), graph, {.testShare = 0}, DataPurpose::Running).training, graph,
                10);
        };
        const std::vector<NamedInputs> runs = read();
        QCOMPARE(runs.at(0).at("x").size() + runs.at(1).at("x").size(), 3 * 3 * 12 * 12);
        TY_CONTAINS(join(quantise(graph, {}, runs, {}).report.describe(), " "), "the same 2 samples");
        saveTensor(scratch / "2.npy", noise({5, 12, 12}, random), "x");
        TY_FAILS_WITH(read(), "2.npy: x takes N×3×12×12, not 5×12×12");
    }

    void whatCannotBeQuantisedIsRefusedByName() {
        std::vector<NamedInputs> runs = noiseRuns({1, 3, 12, 12});
        TY_FAILS_WITH(quantise(residualNetwork(), {}, runs, sevenBits({"stern"})), "no node named 'stern'");
        TY_FAILS_WITH(calibrationRunsOf(residualNetwork(), 10), "x holds no samples");
        TY_FAILS_WITH(quantise(Sketch().input("x", "1x3x12x12").output("x").graph, {}, runs, {}),
                      "nothing to quantise");
        runs[0]["x"] = Tensor::generate(ElementType::F32, {1, 3, 12, 12}, [](std::int64_t) { return NAN; });
        TY_FAILS_WITH(quantise(residualNetwork(), {}, runs, {}), "x is not finite");
    }
};

TY_SUITE("precision", PrecisionTest);

} // namespace ty::test

#include "precision_test.moc"
