#include "engine/edit/modules.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QLabel>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QToolButton>

namespace ty::test {

class BodiesOnCanvasTest : public QObject {
    Q_OBJECT

private slots:
    void aLoopIsBuiltFromThePaletteAndRuns() {
        WindowDriver driver;
        driver.show(Sketch().add("start", "Constant", "", "value=3"));
        driver.dragFromPalette("Loop", driver.bodyOf("start") + QPoint(0, 100));
        driver.dragFromPalette("Output", driver.bodyOf("start") + QPoint(0, 200));
        driver.wire("start", 0, "loop1", 2);
        driver.wire("loop1", 0, "output1", 0);
        driver.setField("loop1", "trip limit", "4");

        driver.doubleClick(driver.bodyOf("loop1"));
        QCOMPARE(driver.document().scope(), driver.id("loop1"));
        QVERIFY(!driver.window.canvas().canvas().shows(driver.id("start")));
        driver.dragFromPalette("Multiply", driver.bodyOf("loop1/value") + QPoint(0, 110));
        driver.wire("loop1/value", 0, "loop1/multiply1", 0);
        driver.setField("loop1/multiply1", "B", "2");
        driver.drag(driver.inputOf("loop1/next"),
                    driver.onCanvas(15, 15)); // A free port is ringed if it fits.
        QCOMPARE(driver.sourcesOf("loop1/next"), "");
        driver.wire("loop1/multiply1", 0, "loop1/next", 0);
        driver.click(driver.bodyOf("loop1/value"));
        driver.clickTab("Values");
        QTRY_COMPARE(driver.shownText(), "24"); // In the last iteration.

        driver.click(driver.bodyOf("loop1/iteration"));
        driver.press(Qt::Key_Delete);
        QCOMPARE(driver.notice(), "Every Loop has the port 'iteration', so it cannot be deleted.");
        driver.press(Qt::ALT | Qt::Key_Up);
        QCOMPARE(driver.document().selection().soleNode(), driver.id("loop1"));
        QTRY_COMPARE(driver.face("loop1").caption, "Loop · 4 iterations");
        QTRY_COMPARE(driver.face("output1").caption, "Output · 48");
    }

    void carriedValuesComeAndGoInPairs() {
        Sketch sketch;
        sketch.input("x", "1")
            .input("fixed", "2")
            .add("loop", "Loop", "_, _, x")
            .add("loop/same", "BodyInput", "")
            .wire("loop", 3, "fixed");
        sketch.add("loop/each", "BodyOutput", "loop/same").output("loop:1");
        WindowDriver driver;
        driver.show(sketch);
        driver.setField("loop", "carried", "2");
        QCOMPARE(driver.sourcesOf("loop"), "_, _, x, _, fixed");
        QCOMPARE(driver.sourcesOf("output1"), "loop:2");
        QCOMPARE(driver.sourcesOf("loop/each"), "loop/same");

        driver.doubleClick(driver.bodyOf("loop"));
        QCOMPARE(driver.face("loop/next_2").caption, "Carried to value_2");
        QCOMPARE(driver.face("loop/each").caption, "Collected from each iteration");
        driver.document().select({{driver.id("loop/next")}});
        driver.press(Qt::Key_Delete);
        QCOMPARE(driver.sourcesOf("loop"), "_, _, _, fixed");
        QCOMPARE(driver.face("loop/next_2").caption, "Carried to value_2");
        QCOMPARE(driver.sourcesOf("output1"), "loop:1");
    }

    void stopEndsAnEndlessLoop() {
        Sketch sketch;
        sketch.input("x", "1").add("loop", "Loop", "_, _, x").wire("loop", 0, "_").output("loop");
        WindowDriver driver;
        driver.show(sketch);
        auto& button = driver.find<QToolButton>("liveRun");
        QTRY_COMPARE_WITH_TIMEOUT(button.text(), "Stop", 20'000);
        driver.click(driver.centreOf(button));
        TY_CONTAINS(driver.results().error, "If a Loop is endless, give it a trip limit");
        QCOMPARE(driver.window.live().workerProcessId(), 0);

        driver.setField("loop", "trip limit", "5");
        driver.click(driver.centreOf(button));
        QTRY_COMPARE(driver.face("loop").caption, "Loop · 5 iterations");
    }

    void instancesOfAGroupShareWiringButNotWeights() {
        Sketch sketch;
        sketch.input("x", "1x4")
            .add("dense", "Gemm", "x", "units=4")
            .add("relu", "Relu", "dense")
            .output("relu");
        WindowDriver driver;
        driver.show(sketch);
        const Model flat = driver.document().model();
        driver.click(driver.bodyOf("dense"));
        driver.click(driver.bodyOf("relu"), Qt::ShiftModifier);
        driver.press(Qt::CTRL | Qt::Key_G);
        QCOMPARE(driver.sourcesOf("output1"), "block1");
        QTRY_VERIFY(driver.face("block1").isTimed);

        driver.press(Qt::CTRL | Qt::Key_I);
        driver.window.canvas().fitToView();
        driver.wire("block1", 0, "block2", 0);
        QVERIFY(*driver.document().graph().boundTensor(driver.node("block1/dense"), 1) !=
                *driver.document().graph().boundTensor(driver.node("block2/dense"), 1));

        driver.doubleClick(driver.bodyOf("block2"));
        driver.dragFromPalette("Output", driver.bodyOf("block2/out") + QPoint(230, 0));
        driver.wire("block2/dense", 0, "block2/out1", 0);
        QCOMPARE(driver.sourcesOf("block1/out1"), "block1/dense");
        QCOMPARE(driver.node("block1").outputCount(), 2);
        QCOMPARE(driver.document().positionOf(driver.id("block1/out1")),
                 driver.document().positionOf(driver.id("block2/out1")));

        driver.setField("block2/dense", "units", "6");
        QCOMPARE(*attributeOf<std::int64_t>(driver.node("block1/dense"), "units"), 4);
        auto& applyToAll = driver.find<QToolButton>("Apply to all instances");
        applyToAll.click();
        QCOMPARE(*attributeOf<std::int64_t>(driver.node("block1/dense"), "units"), 6);

        // Undoing it all takes away the body that is open, too.
        driver.document().history().setIndex(0);
        QCOMPARE(driver.document().scope(), topLevel);
        QVERIFY(driver.document().model() == flat);
    }

    void ungroupingPutsEverythingBackWhereItWas() {
        WindowDriver driver;
        driver.show(Sketch()
                        .input("x", "2")
                        .add("a", "Neg", "x")
                        .add("aside", "Exp", "x")
                        .add("b", "Add", "a, aside")
                        .output("b"));
        const Model before = driver.document().model();
        driver.click(driver.bodyOf("x"));
        driver.press(Qt::CTRL | Qt::Key_A);
        driver.press(Qt::CTRL | Qt::Key_G);
        QCOMPARE(driver.document().graph().childrenOf(topLevel).size(), 3U);
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_G);
        QVERIFY(driver.document().model() == before);
    }

    void aProblemInsideShowsOutsideAndLeadsIn() {
        Sketch sketch;
        sketch.input("x", "1x3x4x4")
            .add("block", "Module", "x")
            .add("block/dense", "Gemm", "block/in")
            .wire("block/out", 0, "block/dense");
        WindowDriver driver;
        driver.show(sketch);
        QCOMPARE(driver.face("block").severity, Severity::Error);
        auto& problems = driver.find<QListWidget>("problems");
        driver.click(driver.centreOf(*problems.viewport(), problems.visualItemRect(problems.item(0))));
        QCOMPARE(driver.document().scope(), driver.id("block"));
        QCOMPARE(driver.document().selection().soleNode(), driver.id("block/dense"));
    }

    void aWireDroppedOnTheGatePortGatesTheNode() {
        Sketch sketch;
        sketch.input("x", "1")
            .add("no", "Constant", "", "value=false")
            .add("gate", "Switch", "x, no")
            .add("other", "Neg", "x");
        WindowDriver driver;
        driver.show(sketch);
        driver.wire("gate", 1, "other", gatePort);
        QCOMPARE(driver.node("other").gate, (Value{driver.id("gate"), 1}));
        QTRY_VERIFY(driver.face("other").isSkipped);
        driver.drag(driver.inputOf("other", gatePort), driver.onCanvas(30, 30));
        QVERIFY(!driver.node("other").gate);
    }

    void aNoteIsTypedMovedSavedAndDeleted() {
        WindowDriver driver;
        driver.show(Sketch().input("x", "1"));
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_N);
        driver.type("<b>plain</b>");
        driver.click(driver.bodyOf("x"));
        const auto [id, note] = *driver.document().model().notes.begin();
        QCOMPARE(note.text, "<b>plain</b>");

        const ui::CanvasView& view = driver.window.canvas();
        const QPoint middle = view.mapFromScene(view.canvas().noteItem(id).body().center());
        driver.drag(driver.onCanvas(middle.x(), middle.y()), driver.onCanvas(middle.x(), middle.y() + 60));
        QCOMPARE(driver.document().model().notes.at(id).position.y, note.position.y + 60);
        const Scratch scratch;
        saveModel(scratch / "noted.tyard", driver.document().model());
        QVERIFY(loadModel(scratch / "noted.tyard", builtinOperators()) == driver.document().model());

        driver.press(Qt::Key_Delete);
        QVERIFY(driver.document().model().notes.empty());
        driver.press(Qt::CTRL | Qt::Key_Z);
        QCOMPARE(view.canvas().noteItem(id).text(), "<b>plain</b>");
    }
};

TY_SUITE("bodies_on_canvas", BodiesOnCanvasTest);

} // namespace ty::test

#include "bodies_on_canvas_test.moc"
