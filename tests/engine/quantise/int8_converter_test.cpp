#include "engine/edit/modules.h"
#include "engine/io/model_file.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/ops/builtin.h"
#include "engine/quantise/block_weights.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <numeric>

namespace ty::test {

/// Embeddings, bias correction, and the nodes that a document keeps in f32.
class Int8ConverterTest : public QObject {
    Q_OBJECT

    static constexpr std::int64_t rows = 300;
    static constexpr std::int64_t columns = 64;
    static constexpr std::int64_t tableBytes = 4 * rows * columns;

    static Tensor uniform(const Extents& extents, double low, double high, Random& random) {
        return Tensor::generate(ElementType::F32, extents,
                                [&](std::int64_t) { return random.uniform(low, high); });
    }

    static std::vector<NamedInputs> everyId() {
        return {
            {{"ids", Tensor::generate(ElementType::I64, {1, rows}, [](std::int64_t at) { return at - 9; })}}};
    }

    /// `body` computes y from `ids` and `table`. One scale for the whole table would lose its small rows.
    static Graph withTable(const std::string& result, const std::string& body) {
        Graph graph = importText(std::format(
            "g (int64[1,T] ids) => (float[{}] y) <float[1,1] table = {{0}}> {{ {} }}", result, body));
        Random random("table");
        graph.setWeight("table", {Tensor::generate(ElementType::F32, {rows, columns}, [&](std::int64_t at) {
                            return random.uniform(-1, 1) * (at < columns ? 1000 : 1);
                        })});
        return graph;
    }

    /// The largest error of any row of the result, relative to that row.
    static double worstRowError(const Graph& original, const Graph& changed) {
        const Tensor before = runOnce(original, {.inputs = {everyId()[0]}})[0];
        const Tensor after = runOnce(changed, {.inputs = {everyId()[0]}})[0];
        const std::int64_t width = before.extents().back();
        const auto row = [&](const Tensor& all, std::int64_t index) {
            return Tensor::fromBytes(ElementType::F32, {width},
                                     all.bytes().subspan(4 * index * width, 4 * width));
        };
        double worst = 0;
        for (std::int64_t index = 0; index < rows; ++index)
            worst = std::max(worst, relativeError(row(after, index), row(before, index)));
        return worst;
    }

    static std::string formsOf(const QuantisationReport& report) {
        return join(report.layers, " ",
                    [](const QuantisedLayer& layer) { return std::string(nameOf(layer.form)); });
    }

    static Sketch twoLayers() {
        return Sketch()
            .input("x", "1x32")
            .add("first", "Gemm", "x", "units=32")
            .add("second", "Gemm", "first", "units=32")
            .output("second");
    }

    static std::vector<NamedInputs> oneRow() {
        Random random("row");
        return {{{"x", uniform({1, 32}, -1, 1, random)}}};
    }

private slots:
    void anEmbeddingStaysInBytesInARunAndInAnExport() {
        const Scratch scratch;
        const Graph graph = withTable("1,T,64", "y = Gather(table, ids)");
        const auto [small, report] = quantise(graph, {}, everyId(), {});
        QCOMPARE(formsOf(report), "rows");
        QCOMPARE_GT(report.layers[0].ownError.value_or(0), 0);
        QCOMPARE_LE(worstRowError(graph, small), 0.5 / 127 + 1e-6);
        saveModel(scratch / "small.onnx", {small});
        const Graph imported = loadModel(scratch / "small.onnx", builtinOperators()).graph;
        QCOMPARE(weightBytesOf(imported), rows * columns + 4 * rows);
        QCOMPARE(worstRowError(small, imported), 0.0);
        const Session session(imported, {.inputs = {everyId()[0]}});
        for (const StepInfo& step : session.steps())
            QCOMPARE_LT(step.weightBytes, tableBytes / 2);
    }

    void theEmbeddingLayerIsQuantisedUnlessItIsSmall() {
        for (const auto& [vocabulary, forms] :
             {std::pair{rows, "rows static"}, {std::int64_t{20}, "static"}}) {
            const Graph graph =
                Sketch()
                    .input("ids", "1x4", "i64")
                    .add("words", "Embedding", "ids", std::format("vocabulary={}", vocabulary))
                    .add("flat", "Flatten", "words")
                    .add("head", "Gemm", "flat")
                    .output("head")
                    .graph;
            const auto report =
                quantise(graph, {}, {{{"ids", literal("[[1, 5, 19, 0]]").convertedTo(ElementType::I64)}}},
                         choicesForThisCpu())
                    .report;
            QCOMPARE(formsOf(report), forms);
            QCOMPARE_GT(report.leastCosine().value_or(0), 0.999);
        }
    }

    void tiedEmbeddingsStayRight_data() {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("forms");
        QTest::addColumn<double>("tables");
        const QString rowsOfIds = "e = Gather(table, ids)  flat = Flatten<axis=2>(e) ";
        QTest::newRow("a transposed head")
            << rowsOfIds + "t = Transpose(table)  y = MatMul(flat, t)" << "rows dynamic" << 0.6;
        QTest::newRow("a Gemm") << rowsOfIds + "y = Gemm<transB=1>(flat, table)" << "rows dynamic" << 0.6;
        QTest::newRow("two look-ups")
            << rowsOfIds + "f = Gather(table, ids)  h = Flatten<axis=2>(f)  y = Add(flat, h)" << "rows rows"
            << 0.3;
        QTest::newRow("a reader that needs f32") << rowsOfIds + "y = Add(flat, table)" << "f32" << 1.0;
    }

    void tiedEmbeddingsStayRight() {
        QFETCH(const QString, body);
        QFETCH(const QString, forms);
        QFETCH(const double, tables);
        Graph graph = withTable("A,B", body.toStdString());
        Random random("even");
        graph.setWeight("table", {uniform({rows, columns}, -1, 1, random)});
        QuantiseChoices choices = choicesForThisCpu();
        choices.productsAreDynamic = true;
        const auto [small, report] = quantise(graph, {}, everyId(), choices);
        QCOMPARE(formsOf(report), forms.toStdString());
        QCOMPARE_LT(worstRowError(graph, small), 0.02);
        QCOMPARE_LE(static_cast<double>(weightBytesOf(small)), tables * tableBytes);
    }

    void biasCorrectionRemovesTheShiftOfEachChannel_data() {
        QTest::addColumn<QString>("layer");
        QTest::addColumn<Extents>("input");
        QTest::addColumn<Extents>("weights");
        QTest::addColumn<bool>("isDynamic");
        const QString mean = " y = GlobalAveragePool(c)";
        QTest::newRow("grouped") << "c = Conv<group=2>(x, w, b)" + mean << Extents{64, 16, 5, 5}
                                 << Extents{8, 8, 3, 3} << false;
        QTest::newRow("mostly padding") << "c = Conv<pads=[1,1,1,1]>(x, w, b)" + mean << Extents{64, 16, 1, 2}
                                        << Extents{8, 16, 3, 3} << false;
        QTest::newRow("Gemm") << "y = Gemm<transB=1>(x, w, b)" << Extents{64, 16} << Extents{8, 16} << false;
        QTest::newRow("MatMul") << "p = MatMul(x, w)  y = Add(b, p)" << Extents{64, 16} << Extents{16, 8}
                                << false;
        QTest::newRow("smoothed") << "p = MatMul(x, w)  y = Add(p, b)" << Extents{64, 16} << Extents{16, 8}
                                  << true;
    }

    void biasCorrectionRemovesTheShiftOfEachChannel() {
        QFETCH(const QString, layer);
        QFETCH(const Extents, input);
        QFETCH(const Extents, weights);
        QFETCH(const bool, isDynamic);
        Graph graph = importText(std::format(
            "g (float[{}] x) => (float[] y) <float[1] w = {{0}}, float[8] b = {{1,2,3,4,5,6,7,8}}> {{ {} }}",
            join(input, ",", [](std::int64_t size) { return std::to_string(size); }), layer.toStdString()));
        Random random("shift");
        graph.setWeight("w", {uniform(weights, -1, 1, random)});
        // Each input channel has its own mean, and the first is an outlier, which brings in smoothing.
        const std::int64_t plane = elementCount(input) / input[0] / input[1];
        const NamedInputs inputs{{"x", Tensor::generate(ElementType::F32, input, [&](std::int64_t at) {
                                      const auto channel = static_cast<double>(at / plane % input[1]);
                                      return (channel == 0 ? 12 : channel / 8) + random.uniform(-0.5, 0.5);
                                  })}};
        const Tensor exact = runOnce(graph, {.inputs = {inputs}})[0];
        const auto squaredShift = [&](bool correctsBias) {
            // Coarse weights make their rounding the main error.
            const Graph rounded = toInt8(
                graph, {}, {inputs},
                {.productsAreDynamic = isDynamic, .largestQuantisedWeight = 3, .correctsBias = correctsBias});
            const Tensor result = runOnce(rounded, {.inputs = {inputs}})[0];
            std::array<double, 8> shifts{};
            for (std::int64_t at = 0; at < result.size(); ++at)
                shifts.at(at % 8) += result.at(at) - exact.at(at);
            return std::inner_product(shifts.begin(), shifts.end(), shifts.begin(), 0.0);
        };
        QCOMPARE_LT(squaredShift(true), squaredShift(false) / 100);
    }

    void aMarkIsSavedAndHonoured() {
        Sketch sketch = twoLayers();
        setKeptInF32(sketch.graph, sketch.id("second"), true);
        QCOMPARE(sketch.problems(), "");
        const Graph graph = reopened(sketch.graph);
        QCOMPARE(formsOf(quantise(graph, {}, oneRow(), {}).report), "static f32");
        QCOMPARE(formsOf(quantise(graph, {}, oneRow(), {.keptInF32 = {"first"}}).report), "f32 f32");
        QCOMPARE(formsOf(quantiseInBlocks(graph, {}, [](double) {}).report), "4-bit f32");
    }

    void aMarkOnAModuleKeepsAllInsideIt() {
        Sketch sketch = twoLayers();
        setKeptInF32(sketch.graph, groupNodes(sketch.graph, {sketch.id("first")}), true);
        QCOMPARE(formsOf(quantise(sketch.graph, {}, oneRow(), {}).report), "f32 static");
    }

    void marksChangeNoRunAndNoExport() {
        const Scratch scratch;
        const Graph plain = twoLayers().graph;
        Graph marked = plain;
        for (const NodeId id : marked.nodeIds())
            setKeptInF32(marked, id, true);
        QCOMPARE(nodesKeptInF32(marked).size(), 2U);
        QCOMPARE(runOnce(marked)[0], runOnce(plain)[0]);
        for (const char* name : {"model.onnx", "model.py"}) {
            saveModel(scratch / name, {plain});
            const std::string expected = readFile(scratch / name);
            saveModel(scratch / name, {marked});
            QVERIFY(readFile(scratch / name) == expected);
        }
    }

    void eachInstanceOfAModuleHasItsOwnMarks() {
        Sketch sketch = twoLayers();
        Graph& graph = sketch.graph;
        const NodeId layer = sketch.id("first");
        addInstance(graph, builtinOperators(), groupNodes(graph, {layer}));
        for (const NodeId id : {layer, counterpartsOf(graph, layer).at(0)}) {
            graph = withoutF32Marks(graph);
            setKeptInF32(graph, id, true);
            propagateSettings(graph, builtinOperators(), layer);
            QVERIFY(nodesKeptInF32(graph) == std::set{id});
        }
    }

    void theStoredSampleKeepsItsMark() {
        const Scratch scratch;
        const Model model =
            loadModel(TENSORYARD_SOURCE_DIR "/tests/formats/2/kept-in-f32.tyard", builtinOperators());
        QCOMPARE(formsOf(quantise(model.graph, {}, {{{"x", literal("[[1.0, 2]]")}}}, {}).report),
                 "static f32");
        saveModel(scratch / "again.tyard", model);
        TY_CONTAINS(readFile(scratch / "again.tyard"), R"("version": 2)");
    }
};

TY_SUITE("int8_converter", Int8ConverterTest);

} // namespace ty::test

#include "int8_converter_test.moc"
