#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/common/theme.h"

#include <QDockWidget>
#include <QLabel>
#include <QMenu>
#include <QTabBar>
#include <QTableView>
#include <csignal>

namespace ty::test {

class WindowTest : public QObject {
    Q_OBJECT

    static Sketch small() { return Sketch().input("x", "4").add("relu", "Relu", "x").output("relu"); }

private slots:
    void theExampleRunsAndStepsThroughItsImages() {
        WindowDriver driver;
        QVERIFY(driver.window.files().openExample());
        QTRY_VERIFY(driver.face("conv1").isTimed && driver.face("conv2").time != "" &&
                    driver.face("image").thumbnail);
        QTRY_VERIFY(driver.capture().request.sample > 0);
        QTRY_VERIFY(driver.find<QLabel>("statistics").text().startsWith("min "));
        QVERIFY(driver.document().history().isClean());
        TY_CONTAINS(driver.find<QLabel>("state").text().toStdString(), "no problems");
    }

    void pausesAndRunsOnce() {
        WindowDriver driver;
        driver.window.live().setRunning(false);
        driver.show(small());
        QTRY_VERIFY(driver.results().plan);
        QCOMPARE(driver.results().profile.latency.count, 0);
        driver.press(Qt::Key_F6);
        QTRY_COMPARE(driver.results().profile.latency.count, 1);
        QTest::qWait(300);
        QCOMPARE(driver.results().profile.latency.count, 1);
        driver.press(Qt::Key_F5);
        QTRY_COMPARE_GT(driver.results().profile.latency.count, 1);
    }

    void runsThatOverlapInputAreLeftOut() {
        WindowDriver driver;
        driver.show(small());
        QTRY_VERIFY(driver.face("relu").isTimed);
        QTRY_VERIFY((driver.click(driver.onCanvas(20, 20)), driver.results().disturbedRuns > 0));
    }

    void aChosenThemeIsKept() {
        for (const bool isDark : {false, true}) {
            {
                WindowDriver driver;
                driver.press(Qt::CTRL | Qt::Key_K);
                driver.chooseFromQuickList(isDark ? "theme dark" : "theme light");
            }
            ui::applyTheme(!isDark);
            const WindowDriver next;
            QCOMPARE(ui::theme().isDark, isDark);
        }
    }

    void aDeadWorkerIsReplaced() {
        WindowDriver driver;
        driver.show(small());
        QTRY_VERIFY(driver.face("relu").isTimed);
        const auto first = static_cast<pid_t>(driver.window.live().workerProcessId());
        QVERIFY(first > 0);
        ::kill(first, SIGKILL);
        QTRY_VERIFY(!driver.notice().empty());
        TY_CONTAINS(driver.notice(), "The worker process stopped (killed)");
        QTRY_COMPARE_GT(driver.results().profile.latency.count, 0);
        QCOMPARE_NE(driver.window.live().workerProcessId(), first);
    }

    void aWindowWithDocksOnEachOtherEndsCleanly() {
        auto driver = std::make_unique<WindowDriver>();
        const QList<QDockWidget*> docks = driver->window.findChildren<QDockWidget*>();
        driver->window.tabifyDockWidget(docks[0], docks[1]);
        QTRY_VERIFY(driver->window.findChild<QTabBar*>(Qt::FindDirectChildrenOnly));
        const QPointer tabs = driver->window.findChild<QTabBar*>(Qt::FindDirectChildrenOnly);
        tabs->lower(); // It is then the first child, as dragging leaves it.
        driver.reset();
        QVERIFY(!tabs);
    }

    void aStuckWorkerGivesWayToTheNewestEdit() {
        WindowDriver driver;
        driver.show(small());
        QTRY_VERIFY(driver.face("relu").isTimed);
        const auto stuck = static_cast<pid_t>(driver.window.live().workerProcessId());
        QVERIFY(stuck > 0);
        ::kill(stuck, SIGSTOP);
        QTest::qWait(200);
        driver.setField("x", "shape", "7");
        QTRY_VERIFY_WITH_TIMEOUT(std::ranges::count(driver.capture().outputs, 7, &OutputSummary::size) == 1,
                                 15'000);
    }

    void aWorkerThatCannotStartIsAProblem() {
        const Scratch scratch;
        WindowDriver driver((scratch / "absent").c_str());
        driver.show(small());
        QTRY_COMPARE(driver.window.live().store().problems().size(), 1U);
        TY_CONTAINS(driver.window.live().store().problems()[0].message, "stopped 3 times in a row");
    }

    void aBadFileLeavesTheDocumentAsItWas() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(small());
        const Model before = driver.document().model();
        driver.willChooseFile(scratch.write("notes.onnx", "<b>not a model</b>"));
        driver.willAnswer(QMessageBox::Ok);
        driver.press(Qt::CTRL | Qt::Key_O);
        QTRY_VERIFY(!driver.lastMessage.empty());
        TY_CONTAINS(driver.lastMessage, "notes.onnx: it is not an ONNX model");
        QVERIFY(driver.document().model() == before);
    }

    void asksBeforeLosingChanges() {
        const Scratch scratch;
        WindowDriver driver;
        driver.dragFromPalette("relu", driver.onCanvas(300, 300));
        driver.willAnswer(QMessageBox::Cancel);
        QVERIFY(!driver.window.close());
        driver.willAnswer(QMessageBox::Cancel);
        driver.press(Qt::CTRL | Qt::Key_N);
        QCOMPARE(driver.document().graph().size(), 1U);

        driver.willAnswer(QMessageBox::Save);
        driver.willChooseFile(scratch / "kept-v1.2");
        driver.press(Qt::CTRL | Qt::Key_N);
        QCOMPARE(driver.document().graph().size(), 0U);
        QVERIFY(loadModel(scratch / "kept-v1.2.tyard", builtinOperators()).graph.findNode("relu1"));

        QMenu recent;
        driver.window.files().fillRecentMenu(recent);
        recent.actions().first()->trigger();
        QTRY_COMPARE(driver.document().graph().size(), 1U);
    }

    void aFailedSaveKeepsTheEdits() {
        const Scratch scratch;
        WindowDriver driver;
        std::filesystem::create_directory(scratch / "gone");
        saveModel(scratch / "gone/model.tyard", {small().graph});
        QVERIFY(driver.window.files().open((scratch / "gone/model.tyard").c_str()));
        driver.setField("relu", "name", "renamed");
        std::filesystem::remove_all(scratch / "gone");
        driver.willAnswer(QMessageBox::Ok);
        driver.press(Qt::CTRL | Qt::Key_S);
        QTRY_VERIFY(!driver.lastMessage.empty());
        TY_CONTAINS(driver.lastMessage, "model.tyard: cannot write it");
        QVERIFY(!driver.document().history().isClean() && driver.document().graph().findNode("renamed"));
    }

    void opensAnOnnxFileDroppedOnTheCanvas() {
        const Scratch scratch;
        WindowDriver driver;
        const std::string model = onnxFromText("g (float[N,4] x) => (float[N,4] y) { [act] y = Relu(x) }");
        driver.dropFiles({scratch.write("dropped.ONNX", model)}, driver.onCanvas(300, 300));
        QTRY_COMPARE(driver.window.files().displayName(), "dropped.ONNX");
        QCOMPARE_LT(driver.document().positionOf(driver.id("x")).y,
                    driver.document().positionOf(driver.id("act")).y);
        QTRY_VERIFY(driver.face("act").isTimed);
    }
};

TY_SUITE("window", WindowTest);

} // namespace ty::test

#include "window_test.moc"
