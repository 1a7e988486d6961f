#include "engine/ir/kept_in_f32.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/study/advice_panel.h"
#include "widgets/study/study_controls.h"

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

namespace ty::test {

class WhatIfTest : public QObject {
    Q_OBJECT

    static constexpr int studyMs = 120'000;

    static Sketch twoLayers() {
        return Sketch()
            .input("x", "Nx16x24x24")
            .add("conv", "Conv", "x", "filters=34")
            .add("next", "Conv", "conv")
            .add("y", "Output", "next");
    }

    static void open(WindowDriver& driver, const QString& tab) {
        driver.show(twoLayers());
        driver.chooseFromMenuBar("Optimise");
        driver.clickTab(tab);
    }

    static void push(WindowDriver& driver, const QString& name) {
        driver.click(driver.centreOf(driver.find<QAbstractButton>(name)));
    }

    static QStringList firstColumn(const QTableView& table) {
        QStringList cells;
        for (int row = 0; row < table.model()->rowCount(); ++row)
            cells << table.model()->index(row, 0).data().toString();
        return cells;
    }

    /// Selects the advice about conv's filters, once the panel has tried it unasked, and returns its row.
    static std::size_t chooseTriedAdvice(WindowDriver& driver) {
        auto& table = driver.find<QTableView>("advice");
        int row = -1;
        const auto isTried = [&] {
            row = static_cast<int>(firstColumn(table).indexOf("conv has 34 filters"));
            return !table.model()->index(row, 3).data().toString().isEmpty();
        };
        if (!QTest::qWaitFor(isTried, studyMs))
            throw std::logic_error("the advice was never tried");
        table.selectRow(row);
        return row;
    }

private slots:
    void anEditIsComparedWithThePinnedBaseline() {
        WindowDriver driver;
        open(driver, "Compare");
        push(driver, "pinBaseline");
        driver.setField("conv", "filters", "64");
        driver.click(driver.onCanvas(20, 300));
        QTRY_VERIFY_WITH_TIMEOUT(driver.face("conv").tag.startsWith("changed"), studyMs);
        TY_CONTAINS(driver.labelText("comparedValues"),
                    "The first value to diverge is conv: it is f32 1×34×24×24 in the baseline");
        QVERIFY(driver.document().selection().nodes.empty());
        driver.document().history().undo();
        QTRY_COMPARE(driver.face("conv").tag, "");
        QVERIFY(firstColumn(driver.find<QTableView>("comparedNodes")).isEmpty());
    }

    void goingInAndOutOfThePanelsKeepsTheWindowItsSize() {
        WindowDriver driver;
        driver.window.resize(1366, 700);
        open(driver, "Sweep");
        const QSize size = driver.window.size();
        for (const Qt::Key key : {Qt::Key_F3, Qt::Key_F3, Qt::Key_F4, Qt::Key_F3, Qt::Key_F3}) {
            driver.press(key);
            QCoreApplication::processEvents();
            QCOMPARE(driver.window.size(), size);
        }
    }

    void aFailedComparisonNamesItsCauseAndPromisesNoTiming() {
        WindowDriver driver;
        open(driver, "Compare");
        push(driver, "pinBaseline");
        driver.click(driver.bodyOf("conv"));
        driver.chooseFromMenuBar("Delete");
        const auto& table = dynamic_cast<ui::StudyTable&>(driver.find<QTableView>("comparedNodes"));
        QTRY_VERIFY_WITH_TIMEOUT(table.window()->findChild<QLabel*>("compareError")->isVisible(), studyMs);
        TY_CONTAINS(driver.labelText("compareError"), "not connected");
        QCOMPARE(table.hint(), "");
    }

    void quantisingColoursTheCanvasAndKeepsAChosenNode() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(Sketch()
                        .input("x", "Nx1x28x28")
                        .add("conv", "Conv", "x")
                        .add("next", "Conv", "conv")
                        .add("y", "Output", "next"));
        driver.chooseFromMenuBar("Optimise");
        driver.clickTab("Quantise");
        push(driver, "quantiseOnSample");
        driver.click(driver.bodyOf("conv"));
        driver.document().history().clear();
        const Model original = driver.document().model();
        push(driver, "keepInF32");
        QCOMPARE(driver.face("conv").tag, "f32");
        QVERIFY(isKeptInF32(driver.node("conv")));
        driver.expectOneUndoStepFrom(original);
        push(driver, "onlyWhereFaster");
        push(driver, "startQuantising");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QPushButton>("exportQuantised").isEnabled(), studyMs);
        TY_CONTAINS(driver.labelText("quantiseAccount"), "1 of 2 layers in int8");
        QCOMPARE(driver.face("conv").time, "0.0%");
        QCOMPARE(driver.face("next").heatPercent, 100);
        driver.willChooseFile(scratch / "small.onnx");
        push(driver, "exportQuantised");
        QTRY_VERIFY(std::filesystem::exists(scratch / "small.onnx"));
        driver.document().history().setClean();
        push(driver, "openQuantised");
        QTRY_VERIFY(!driver.document().graph().nodesOf("QuantizeLinear").empty());
    }

    void theLayersThatAStatedLossNeedsAreMarkedInOneEdit() {
        // The first layer adds one huge feature, which the second ignores. It leaves the others no steps.
        Sketch sketch = Sketch()
                            .input("x", "Nx1x28x28")
                            .add("flat", "Flatten", "x")
                            .add("first", "Gemm", "flat", "units=3")
                            .bind("first", 2, "[10000.0, 0, 0]")
                            .add("second", "Gemm", "first", "units=2")
                            .bind("second", 1, "[[0.0, 0, 1], [0, 1, 0]]")
                            .add("y", "Output", "second");
        WindowDriver driver;
        driver.show(sketch);
        driver.chooseFromMenuBar("Optimise");
        driver.clickTab("Quantise");
        push(driver, "quantiseOnSample");
        push(driver, "onlyWhereFaster");
        driver.find<QDoubleSpinBox>("quantiseMaxDrop").setValue(5);
        driver.document().history().clear();
        const Model original = driver.document().model();
        push(driver, "startQuantising");
        const auto& exporting = driver.find<QPushButton>("exportQuantised");
        const auto& error = *driver.window.findChild<QLabel*>("quantiseError");
        QTRY_VERIFY_WITH_TIMEOUT(exporting.isEnabled() || error.isVisible(), studyMs);
        QCOMPARE(error.text(), "");
        TY_CONTAINS(driver.labelText("quantiseAccount"), "Kept in f32 for accuracy: second.");
        QCOMPARE(driver.face("second").tag, "f32");
        driver.expectOneUndoStepFrom(original);
        QVERIFY(exporting.isEnabled());
        driver.document().history().undo();
        TY_CONTAINS(driver.labelText("quantiseOutdated"), "Quantise again");
        QVERIFY(!exporting.isEnabled());
    }

    void aSweptPointIsAppliedAndExported() {
        const Scratch scratch;
        WindowDriver driver;
        open(driver, "Sweep");
        driver.document().select({{driver.id("conv")}});
        driver.find<QComboBox>("sweptAxis").setCurrentText("conv.filters");
        driver.typeOver(driver.find<QLineEdit>("sweptValues"), "16, 0");
        auto& table = driver.find<QTableView>("sweptPoints");
        QTRY_COMPARE_WITH_TIMEOUT(firstColumn(table).size(), 2, studyMs);
        QVERIFY(firstColumn(table)[1].startsWith("0: "));
        table.selectRow(0);
        const Model original = driver.document().model();
        push(driver, "applyPoint");
        QCOMPARE(*attributeOf<std::int64_t>(driver.node("conv"), "filters"), 16);
        driver.expectOneUndoStepFrom(original);
        driver.willChooseFile(scratch / "sweep.csv");
        push(driver, "exportSweep");
        QTRY_VERIFY(std::filesystem::exists(scratch / "sweep.csv"));
        TY_CONTAINS(readFile(scratch / "sweep.csv"), "needs retraining");
    }

    void cancellingLetsTheLiveRunGoOn() {
        WindowDriver driver;
        open(driver, "Sweep");
        push(driver, "startSweep");
        push(driver, "cancelStudy");
        const std::int64_t runs = driver.results().profile.latency.count;
        QTRY_VERIFY(driver.results().profile.latency.count > runs + 100);
        QVERIFY(firstColumn(driver.find<QTableView>("sweptPoints")).isEmpty());
    }

    void aRemedyIsMeasuredBeforeItCanBeAccepted() {
        WindowDriver driver;
        open(driver, "Advice");
        const Model original = driver.document().model();
        const std::size_t row = chooseTriedAdvice(driver);
        QVERIFY(driver.document().model() == original);
        driver.find<ui::AdvicePanel>().recordTrial(row, {Comparison{.time = {0.8, 0.7, 0.9}}});
        TY_CONTAINS(driver.labelText("adviceRemedy"), "The remaining weights are kept");
        QCoreApplication::processEvents();
        push(driver, "acceptAdvice");
        QCOMPARE(*attributeOf<std::int64_t>(driver.node("conv"), "filters"), 32);
    }

    void aSlowerRemedyStaysWithdrawnWhileTheModelIsTheSame() {
        WindowDriver driver;
        open(driver, "Advice");
        const std::size_t row = chooseTriedAdvice(driver);
        driver.find<ui::AdvicePanel>().recordTrial(row, {Comparison{.time = {7, 6, 8}}});
        const auto& accept = *driver.window.findChild<QPushButton*>("acceptAdvice");
        QVERIFY(accept.isHidden());
        TY_CONTAINS(driver.labelText("adviceRemedy"), "What you can do");

        emit driver.window.live().settingsChanged();
        chooseTriedAdvice(driver);
        QVERIFY(accept.isHidden());
        TY_CONTAINS(driver.labelText("adviceTrial"), "+600%");

        driver.setField("next", "filters", "48");
        chooseTriedAdvice(driver);
        QVERIFY(!driver.window.findChild<QLabel*>("adviceTrial")->text().contains("+600%"));
    }
};

TY_SUITE("what_if", WhatIfTest);

} // namespace ty::test

#include "what_if_test.moc"
