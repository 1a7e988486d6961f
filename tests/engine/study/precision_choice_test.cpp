#include "engine/io/model_file.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/study/precision_choice.h"
#include "engine/study/slowed_layers.h"
#include "tests/support/program.h"
#include "tests/support/sketch.h"

#include <nlohmann/json.hpp>

namespace ty::test {

class PrecisionChoiceTest : public QObject {
    Q_OBJECT

    static constexpr std::int64_t width = 8;

    /// Six layers pass their input on, and the class is the largest feature but the first. Before each
    /// harmed layer, that one is made so large that it leaves the others no steps.
    static Graph chain(const std::set<int>& harmed) {
        Sketch sketch;
        sketch.input("x", "Nx8");
        std::string last = "x";
        for (int index = 0; index < 6; ++index) {
            const std::string name = std::format("l{}", index);
            const NodeId id = sketch.add(name, "Gemm", last, "units=8").id(name);
            sketch.graph.bind({id, 1}, name + ".blind",
                              {Tensor::generate(ElementType::F32, {width, width}, [](std::int64_t at) {
                                  return at > 0 && at % (width + 1) == 0;
                              })});
            sketch.graph.bind({id, 2}, name + ".spike",
                              {Tensor::generate(ElementType::F32, {width}, [&](std::int64_t at) {
                                  return at == 0 && harmed.contains(index + 1) ? 1000 : 0;
                              })});
            last = name;
        }
        return sketch.output(last).graph;
    }

    /// One feature of each row stands out, and the label, if there is one, says which.
    Path writeRows(int count, bool hasLabels) const {
        Random random("rows");
        std::string text = hasLabels ? "a,b,c,d,e,f,g,h,label\n" : "a,b,c,d,e,f,g,h\n";
        for (int row = 0; row < count; ++row) {
            const int top = 1 + row % (width - 1);
            Texts cells;
            for (int column = 0; column < width; ++column)
                cells.push_back(std::format("{:.3f}", random.uniform(0, 0.5) + (column == top ? 1 : 0)));
            if (hasLabels)
                cells.push_back(std::to_string(top));
            text.append(join(cells, ",")).append("\n");
        }
        return scratch_.write("rows.csv", text);
    }

    DataPart rowsFor(const Graph& graph) const {
        return openDataSet(writeRows(200, false), graph, {.testShare = 0}, DataPurpose::Running).training;
    }

    PrecisionChoice choose(const Graph& graph, const PrecisionBudget& budget,
                           const KeptLayers& kept = {}) const {
        const DataPart part = rowsFor(graph);
        Judge judge(graph, {}, part);
        const CalibratedModel model(graph, {}, calibrationRunsOf(part, graph, 16), choicesForThisCpu());
        return keepForAccuracy(model, kept, judge, budget);
    }

    static std::string describe(const KeptLayers& kept) {
        return join(kept, ", ", [](const auto& entry) {
            return std::format("{} {}", entry.first, nameOf(entry.second));
        });
    }

    Outcome quantize(const Graph& graph, const std::string& options) const {
        std::filesystem::remove(scratch_ / "small.onnx");
        saveModel(scratch_ / "chain.tyard", {graph});
        return callProgram(
            scratch_.path(),
            "quantize chain.tyard -o small.onnx --seconds 0.01 --even-if-slower --json report.json " +
                options);
    }

    Json lastReport() const { return Json::parse(readFile(scratch_ / "report.json")); }

    Scratch scratch_;

private slots:
    void onlyTheHarmfulLayersAreKept_data() {
        QTest::addColumn<std::set<int>>("harmed");
        QTest::addColumn<QString>("kept");
        QTest::newRow("none") << std::set<int>() << "";
        QTest::newRow("one") << std::set{4} << "l4 accuracy";
        QTest::newRow("three") << std::set{1, 3, 5} << "l1 accuracy, l3 accuracy, l5 accuracy";
        QTest::newRow("all but one") << std::set{1, 2, 3, 4, 5}
                                     << "l1 accuracy, l2 accuracy, l3 accuracy, l4 accuracy, l5 accuracy";
    }

    void onlyTheHarmfulLayersAreKept() {
        QFETCH(const std::set<int>, harmed);
        QFETCH(const QString, kept);
        const PrecisionChoice choice = choose(chain(harmed), {.maxDrop = 3, .seconds = 1e6});
        QCOMPARE(describe(choice.kept), kept.toStdString());
        QCOMPARE(choice.verdict.drop.points, 0.0);
        QCOMPARE(choice.verdict.samples, 200);
        QCOMPARE(choice.graph.nodesOf("QuantizeLinear").size(), 6 - harmed.size());
    }

    void aLayerThatIsKeptForSpeedCountsTowardsAccuracy() {
        QCOMPARE(describe(choose(chain({1, 3}), {3, 1e6}, {{"l3", KeptFor::Speed}}).kept),
                 "l1 accuracy, l3 speed");
    }

    void aModelThatDiffersAlreadyIsJudgedAgainstTheOriginal() {
        const Graph original = chain({});
        const DataPart part = rowsFor(original);
        Judge judge(original, {}, part);
        const PrecisionChoice choice =
            choosePrecision(chain({3}), {}, calibrationRunsOf(part, original, 16), judge, {3, 1e6});
        QVERIFY(choice.kept.contains("l3"));
        QCOMPARE(choice.verdict.drop.points, 0.0);
    }

    void nothingIsKeptForAModelThatMissesTheBudgetInF32() {
        const DataPart part = rowsFor(chain({}));
        Judge judge(chain({}), {}, part);
        // A spike in the last layer's result takes every sample's class.
        const Graph spoilt = chain({3, 6});
        const CalibratedModel model(spoilt, {}, calibrationRunsOf(part, spoilt, 16), choicesForThisCpu());
        const PrecisionChoice choice = keepForAccuracy(model, {}, judge, {3, 1e6});
        QCOMPARE(describe(choice.kept), "");
        QCOMPARE(choice.verdict.drop.points, 100.0);
    }

    void withoutTimeTheVerdictIsThatOfPlainInt8() {
        const PrecisionChoice choice = choose(chain({2}), {.maxDrop = 3, .seconds = 0});
        QCOMPARE(describe(choice.kept), "");
        QCOMPARE_GT(choice.verdict.drop.points, 50);
    }

    void aLayerIsChargedForItsQuantiserAndWhatFollowsIt() {
        const Graph graph = Sketch()
                                .input("x", "1x8")
                                .add("a", "Gemm", "x")
                                .add("tanh", "Tanh", "a")
                                .add("b", "Gemm", "tanh")
                                .output("b")
                                .graph;
        const CalibratedModel model(
            graph, {}, std::array{NamedInputs{{"x", literal("[[1.0, 2, 3, 4, 5, 6, 7, 8]]")}}}, {});
        const Graph int8 = model.toInt8();
        Profile profile;
        const auto addStep = [&](const Texts& names, double ns) {
            StepProfile& step = profile.steps.emplace_back();
            for (const std::string& name : names)
                step.info.nodes.push_back(int8.findNode(name)->id);
            step.time.count = step.time.runs = 1;
            step.time.medianNs = ns;
        };
        addStep({"x_quantised"}, 1);
        addStep({"x_dequantised", "a"}, 2);
        addStep({"tanh"}, 4);
        addStep({"tanh_quantised"}, 8);
        addStep({"b"}, 16);
        QVERIFY(timesByLayer(profile, int8, model.prepared(), {"a", "b"}) ==
                (LayerTimes{{"a", 7}, {"b", 24}}));
    }

    void onlyAClearLossInEveryRoundCounts() {
        const LayerTimes f32{{"faster", 2e6}, {"slower", 1e5}, {"slowest", 1e5},
                             {"barely", 1e6}, {"trifle", 1e4}, {"once", 1e5}};
        const LayerTimes int8{{"faster", 1e6},    {"slower", 2e5}, {"slowest", 4e5},
                              {"barely", 1.05e6}, {"trifle", 3e4}, {"once", 3e5}};
        std::vector<Both<LayerTimes>> rounds(3, {f32, int8});
        rounds[1][1]["once"] = 1e5;
        QCOMPARE(join(slowedLayers(rounds), " "), "slowest slower");
        const std::vector<Both<LayerTimes>> tiny{{LayerTimes{{"only", 1e3}}, LayerTimes{{"only", 5e3}}}};
        QVERIFY(slowedLayers(tiny).empty());
    }

    void theCommandReportsTheLossOnOtherSamples() {
        for (const auto& [hasLabels, measure] : {std::pair{false, "agreement"}, {true, "accuracy"}}) {
            writeRows(401, hasLabels);
            const Outcome outcome = quantize(chain({2}), "--data rows.csv --max-drop 3");
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
            TY_CONTAINS(outcome.out, std::format("It loses 0.00 points of {} (", measure));
            TY_CONTAINS(outcome.out, "on 201 samples that the choice never saw");
            TY_CONTAINS(outcome.out, "Kept in f32 for accuracy: l2.");
            QCOMPARE(lastReport().at("layers").at(2).at("kept_for").get<std::string>(), "accuracy");
            QVERIFY(lastReport().at("meets_budget").get<bool>());
            QVERIFY(std::filesystem::exists(scratch_ / "small.onnx"));
        }
    }

    void aMissedBudgetWritesOnlyTheReport() {
        writeRows(400, false);
        Graph graph = chain({2});
        const std::string hurried = "--data rows.csv --max-drop 3 --minutes 0.000001";
        QCOMPARE(quantize(graph, hurried).status, 3);
        QCOMPARE_GT(lastReport().at("held_out").at("drop").get<double>(), 50);
        QVERIFY(!std::filesystem::exists(scratch_ / "small.onnx"));
        setKeptInF32(graph, graph.findNode("l2")->id, true);
        QCOMPARE(quantize(graph, hurried).status, 0);
    }

    void whatCannotShowTheLossIsRefused() {
        writeRows(400, false);
        for (const auto& [options, status, message] :
             {std::tuple{"--data rows.csv --max-drop 1", 1,
                         "takes 478 samples that the choice never saw, but there would be 200"},
              {"--data rows.csv --max-drop 3 --samples 50", 1, "but there would be 50"},
              {"--max-drop 1", 1, "needs a data set"},
              {"--data rows.csv --max-drop 3 --weight-bits 4", 1, "cannot go with weights of 4 bits"},
              {"--data rows.csv --max-drop 0", 2, "--max-drop"},
              {"--data rows.csv --max-drop nan", 1, "must be positive"},
              {"--data rows.csv --minutes 1", 2, "--max-drop"}}) {
            const Outcome outcome = quantize(chain({}), options);
            TY_CONTAINS(outcome.err, message);
            QCOMPARE(outcome.status, status);
        }
    }
};

TY_SUITE("precision_choice", PrecisionChoiceTest);

} // namespace ty::test

#include "precision_choice_test.moc"
