#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QToolButton>

namespace ty::test {

class TensorViewsTest : public QObject {
    Q_OBJECT

    static QToolButton& buttonNamed(WindowDriver& driver, const QString& name) {
        const QList<QToolButton*> buttons = driver.window.findChildren<QToolButton*>();
        return **std::ranges::find(buttons, name, &QToolButton::accessibleName);
    }

    static void enterElement(WindowDriver& driver, const QString& text) {
        driver.click(driver.centreOf(*driver.find<QComboBox>("element").lineEdit()));
        driver.press(Qt::CTRL | Qt::Key_A);
        driver.type(text);
        driver.press(Qt::Key_Return);
    }

private slots:
    void theGradientTabFollowsTheChosenObjective() {
        Sketch sketch;
        sketch.add("x", "Input", "", "shape=1x3; samples=[[1, 2, 3]]")
            .add("square", "Mul", "x, x")
            .add("squares", "Output", "square");
        sketch.add("mean", "ReduceMean", "x")
            .add("loss", "Output", "mean")
            .add("scores", "Softmax", "x")
            .add("chances", "Output", "scores");
        WindowDriver driver;
        driver.show(sketch);
        driver.click(driver.bodyOf("x"));
        driver.clickTab("Gradient");
        driver.clickTab("Values");
        QTRY_COMPARE(driver.shownText(), "2 4 6");
        enterElement(driver, "0, 2");
        QTRY_COMPARE(driver.shownText(), "0 0 6");
        enterElement(driver, "7");
        QTRY_VERIFY(driver.capture().watchResults.at(0).remark.find("has no element [7]") !=
                    std::string::npos);
        QCOMPARE(driver.results().error, "");

        auto& outputs = driver.find<QComboBox>("objective");
        QTest::keyClick(&outputs, Qt::Key_Down);
        QCOMPARE(outputs.currentText(), "loss (as a loss)");
        QTRY_COMPARE(driver.shownText(), "0.33333334 0.33333334 0.33333334");

        QTest::keyClick(&outputs, Qt::Key_Down);
        const auto* remark = driver.window.findChild<QLabel*>("remark");
        QCOMPARE(driver.find<QComboBox>("element").currentText(), "largest element");
        enterElement(driver, "sum");
        QTRY_VERIFY(remark->isVisible());
        TY_CONTAINS(remark->text().toStdString(), "scores is a Softmax, so its sum is constant");
        QVERIFY(std::ranges::none_of(driver.results().profile.steps,
                                     [](const StepProfile& step) { return step.info.isBackward(); }));
    }

    void stringsShowAsEscapedTextAndTablesEntryByEntry() {
        Sketch sketch;
        sketch.add("numbers", "Constant", "", "value=[4, 5]")
            .add("words", "Constant", "", "value=[\"a\\x00\\n\", \"<i>\"]");
        WindowDriver driver;
        driver.show(sketch.add("table", "SequenceConstruct", "numbers, words"));
        driver.click(driver.bodyOf("words"));
        QTRY_COMPARE(driver.shownText(), "\"a\\x00\\n\" \"<i>\"");
        driver.clickTab("Values");
        driver.click(driver.bodyOf("table"));
        QTRY_COMPARE(driver.shownText(), "4 5");
        QCoreApplication::processEvents();
        driver.click(driver.centreOf(buttonNamed(driver, "Next entry")));
        QTRY_COMPARE(driver.shownText(), "\"a\\x00\\n\" \"<i>\"");
    }

    void thePhaseToggleChangesTheRunAndNotTheDocument() {
        Sketch sketch;
        sketch.add("x", "Input", "", "shape=2x1; samples=[[2], [6]]")
            .add("norm", "BatchNormalization", "x", "epsilon=0; momentum=0")
            .output("norm");
        WindowDriver driver;
        driver.show(sketch);
        driver.click(driver.bodyOf("norm"));
        driver.clickTab("Values");
        QTRY_COMPARE(driver.shownText(), "2 6");
        auto& phase = driver.find<QToolButton>("phase");
        driver.click(driver.centreOf(phase));
        QCOMPARE(phase.text(), "Phase: training");
        QTRY_COMPARE(driver.shownText(), "-1 1");

        driver.click(driver.centreOf(phase));
        QTRY_VERIFY(driver.results().capture);
        const PlanFacts plan = driver.results().plan.value_or(PlanFacts());
        QVERIFY(plan.hasOwnStatistics);
        QCOMPARE(plan.primitivesCreated, 0);
        // With no momentum, the statistics are now that batch's mean and unbiased variance.
        QTRY_COMPARE(driver.shownText(), "-0.70710677 0.70710677");
        QVERIFY(driver.document().graph() == sketch.graph && driver.document().history().isClean());
    }

    void afterAnErrorTheValuesThatLedToItShow() {
        Sketch sketch;
        sketch.add("text", "Input", "", "shape=1; type=string; samples=[\"1\", \"2\", \"three\"]")
            .add("parse", "Cast", "text")
            .output("parse");
        WindowDriver driver;
        driver.show(sketch);
        QTRY_COMPARE(driver.results().blamed, driver.id("parse"));
        driver.click(driver.bodyOf("text"));
        QTRY_COMPARE(driver.shownText(), "\"three\"");
        TY_CONTAINS(driver.results().error, "is not a number");
    }

    void aModelWithoutGradientsIsStillTimedForward() {
        WindowDriver driver;
        driver.window.live().setSettings({.timesBackward = true});
        driver.show(Sketch().input("x", "2x2").add("det", "Det", "x").output("det"));
        QTRY_VERIFY(driver.results().profile.latency.count > 0);
        TY_CONTAINS(driver.find<QLabel>("caveat").text().toStdString(),
                    "Only the forward pass is timed. det: the gradient of");
    }

    void backwardStepsCanBeTimed() {
        WindowDriver driver;
        driver.show(Sketch()
                        .input("x", "1x3x8x8")
                        .add("conv", "Conv", "x")
                        .add("flat", "Flatten", "conv")
                        .add("dense", "Gemm", "flat")
                        .output("dense"));
        driver.window.live().setSettings({.timesBackward = true});
        QTRY_VERIFY(driver.results().profile.timedLatency.count > 0);
        QCOMPARE_GT(driver.results().timings.at(driver.id("conv")).backwardNs, 0);
        for (const StepProfile& step : driver.results().profile.steps)
            QVERIFY(driver.document().graph().contains(step.info.nodes.front()));
    }
};

TY_SUITE("tensor_views", TensorViewsTest);

} // namespace ty::test

#include "tensor_views_test.moc"
