// Only budgets of size are met here, because a speed-up depends on the machine.

#include "engine/io/model_file.h"
#include "engine/layout/layered_layout.h"
#include "engine/ops/builtin.h"
#include "engine/shrink/survey.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/edits/data_edits.h"
#include "widgets/edits/pruning_edits.h"
#include "widgets/study/candidate_plot.h"
#include "widgets/study/study_controls.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

namespace ty::test {

class ShrinkPanelsTest : public QObject {
    Q_OBJECT

    static constexpr int jobMs = 120'000;

    /// Its layers are far wider than the four numbers that it reads. None of its weights is the seeded one.
    static Sketch wideModel() {
        Sketch sketch;
        sketch.input("x", "Nx4")
            .add("stem", "Gemm", "x", "units=64")
            .add("wide", "Gemm", "stem", "units=256");
        sketch.add("relu", "Relu", "wide")
            .add("down", "Gemm", "relu", "units=64")
            .add("sum", "Add", "down, stem");
        sketch.add("scores", "Gemm", "sum", "units=3").output("scores");
        Random random("trained");
        disturbVectors(sketch.graph, random);
        return sketch;
    }

    void open(WindowDriver& driver, const QString& tab) const {
        Model model{.graph = wideModel().graph, .data = {scratch_ / "rows.csv"}};
        placeUnplaced(model);
        driver.document().replace(model);
        driver.chooseFromMenuBar("Optimise");
        driver.clickTab(tab);
    }

    static void push(WindowDriver& driver, const QString& name) {
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
        driver.click(driver.centreOf(driver.find<QAbstractButton>(name)));
    }

    static void startShrinking(WindowDriver& driver, const QString& minutes) {
        for (const auto& [field, text] : {std::pair<QString, QString>("Speedup", ""),
                                          {"Loss", "10"},
                                          {"Size", "0.09"},
                                          {"Minutes", minutes}})
            driver.typeOver(driver.find<QLineEdit>("shrink" + field), text);
        for (const QString means : {"Blocks", "Low rank", "Input", "int8"})
            driver.find<QCheckBox>("shrinkBy " + means).setChecked(false);
        push(driver, "startShrinking");
    }

    static void clickDot(WindowDriver& driver, int dot) {
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
        const auto& plot = driver.find<ui::CandidatePlot>();
        driver.click(plot.mapTo(&driver.window, plot.places().at(dot).toPoint()));
    }

    static int rowOf(const QTableView& table, const QString& node, const QString& tag) {
        for (int row = 0; row < table.model()->rowCount(); ++row) {
            const QModelIndex cell = table.model()->index(row, 0);
            if (cell.data() == node && cell.data(ui::FigureTable::TagRole) == tag)
                return row;
        }
        throw std::logic_error("no row has that cut");
    }

    static void clickRow(WindowDriver& driver, QTableView& table, int row, Qt::KeyboardModifiers keys = {}) {
        const QModelIndex cell = table.model()->index(row, 0);
        driver.click(driver.centreOf(*table.viewport(), table.visualRect(cell)), keys);
    }

    Scratch scratch_;

private slots:
    void initTestCase() {
        std::string table = "a,b,c,d\n";
        for (int at = 0; at < 4 * 2'000; ++at)
            table += std::format("{:.4f}{}", 2 * uniformAt(7, at) - 1, at % 4 == 3 ? '\n' : ',');
        scratch_.write("rows.csv", table);
    }

    void dataRefinesThePruningInTheSameUndoStep() {
        WindowDriver driver;
        open(driver, "Shrink");
        const Model original = driver.document().model();
        driver.setField("wide", "units", "32");
        const Graph byWeights = driver.document().graph();
        TY_CONTAINS(driver.labelText("aside"), "Refining");
        QTRY_VERIFY_WITH_TIMEOUT(driver.labelText("aside").starts_with("The pruning was refined"), jobMs);
        QCOMPARE(ui::widthOf(driver.document(), driver.id("wide")), 32);
        const SessionOptions sample = withInputs({{"x", "[[0.3, -0.6, 0.5, 0.1]]"}});
        const auto distanceOf = [&](const Graph& graph) {
            return relativeError(runOnce(graph, sample)[0], runOnce(original.graph, sample)[0]);
        };
        QCOMPARE_LT(distanceOf(driver.document().graph()), distanceOf(byWeights) / 4);
        driver.expectOneUndoStepFrom(original);
    }

    void anotherEditStopsTheRefining() {
        WindowDriver driver;
        open(driver, "Shrink");
        connect(&driver.document(), &ui::Document::pruned, [&] { driver.document().history().undo(); });
        driver.setField("wide", "units", "32");
        TY_CONTAINS(driver.labelText("aside"), "not refined");
        QCOMPARE(ui::widthOf(driver.document(), driver.id("wide")), 256);
    }

    void aBypassedBlockLeavesTheLiveRun() {
        WindowDriver driver;
        open(driver, "What can go");
        driver.window.live().setRunning(true);
        QTRY_VERIFY_WITH_TIMEOUT(driver.results().timings.contains(driver.id("wide")), jobMs);
        const Model original = driver.document().model();
        driver.chooseFromContextMenu(driver.bodyOf("relu"), "Bypass block");
        QTRY_COMPARE_WITH_TIMEOUT(driver.face("wide").time, "skipped", jobMs);
        QTRY_VERIFY_WITH_TIMEOUT(driver.results().timings.contains(driver.id("scores")), jobMs);
        QVERIFY(!driver.results().timings.contains(driver.id("wide")));
        driver.expectOneUndoStepFrom(original);
    }

    void surveyedCutsAreFoundAppliedAndOutdated() {
        WindowDriver driver;
        open(driver, "What can go");
        driver.typeOver(driver.find<QLineEdit>("surveySeconds"), "soon");
        push(driver, "startSurvey");
        TY_CONTAINS(driver.labelText("surveyError"), "Seconds must be a number");
        driver.typeOver(driver.find<QLineEdit>("surveySeconds"), "15");
        push(driver, "startSurvey");
        auto& table = driver.find<QTableView>("surveyedCuts");
        QTRY_VERIFY_WITH_TIMEOUT(table.model()->rowCount() > 0, jobMs);
        QVERIFY(driver.window.live().store().overlay().colouring.shades.contains(driver.id("wide")));

        driver.click(driver.bodyOf("relu"));
        QCOMPARE(table.selectionModel()->selectedRows().size(), 1);
        QCOMPARE(table.selectionModel()->selectedRows()[0].row(), rowOf(table, "sum", "block"));
        driver.find<QComboBox>("cutKind").setCurrentText("Channels");
        QCOMPARE(table.model()->rowCount(), 2);
        clickRow(driver, table, rowOf(table, "wide", "256→128"));
        QCOMPARE(driver.document().selection().nodes, std::set{driver.id("wide")});
        clickRow(driver, table, rowOf(table, "stem", "64→32"), Qt::ControlModifier);

        const Model original = driver.document().model();
        push(driver, "applyCuts");
        QTRY_COMPARE_WITH_TIMEOUT(ui::widthOf(driver.document(), driver.id("wide")), 128, jobMs);
        QCOMPARE(ui::widthOf(driver.document(), driver.id("down")), 32);
        TY_CONTAINS(driver.labelText("surveyOutdated"), "before your last edit");
        QVERIFY(!driver.find<QPushButton>("applyCuts").isEnabled());
        QVERIFY(driver.window.live().store().overlay().colouring.shades.empty());
        driver.expectOneUndoStepFrom(original);
        driver.document().history().undo();
        QVERIFY(table.isEnabled());
    }

    void aCandidateIsShownLeftKeptAndExported() {
        WindowDriver driver;
        open(driver, "Shrink");
        const Model original = driver.document().model();
        startShrinking(driver, "0.2");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QPushButton>("startShrinking").isEnabled(), jobMs);
        TY_CONTAINS(driver.labelText("shrinkHeadline"), "The budget is met");
        TY_CONTAINS(driver.labelText("shrinkAccount"), "that the search never saw");
        QVERIFY(driver.document().model() == original);
        driver.willChooseFile(scratch_ / "small.onnx");
        push(driver, "exportCandidate");
        QTRY_VERIFY(std::filesystem::exists(scratch_ / "small.onnx"));
        QCOMPARE_LE(neededWeightBytesOf(loadModel(scratch_ / "small.onnx", builtinOperators()).graph),
                    90'000);

        // Dots may coincide, so the list chooses here.
        auto& choice = driver.find<QComboBox>("chosenCandidate");
        emit choice.activated(1);
        emit choice.activated(choice.count() - 1);
        QCOMPARE_LE(neededWeightBytesOf(driver.document().graph()), 90'000);
        TY_CONTAINS(driver.labelText("candidateChanges"), "guided the search");
        TY_CONTAINS(driver.labelText("candidateChanges"), " keeps ");
        driver.answerOffer("Back to my model");
        QTRY_VERIFY(driver.document().model() == original);
        QVERIFY(driver.document().history().isClean());

        emit choice.activated(1);
        driver.answerOffer("Keep this one");
        QVERIFY(!driver.isOffering());
        QVERIFY(driver.document().model() != original);
        driver.expectOneUndoStepFrom(original);
    }

    void candidatesOutlastACancel() {
        WindowDriver driver;
        open(driver, "Shrink");
        const auto* choice = driver.window.findChild<QComboBox*>("chosenCandidate");
        startShrinking(driver, "100");
        QTRY_VERIFY_WITH_TIMEOUT(choice->count() > 0, jobMs);
        push(driver, "cancelStudy");
        QCOMPARE(driver.labelText("shrinkHeadline"), "The search was stopped.");
        QVERIFY(!driver.find<QPushButton>("exportCandidate").isEnabled());
        clickDot(driver, 0);
        QVERIFY(driver.find<QPushButton>("exportCandidate").isEnabled());
    }
};

TY_SUITE("shrink_panels", ShrinkPanelsTest);

} // namespace ty::test

#include "shrink_panels_test.moc"
