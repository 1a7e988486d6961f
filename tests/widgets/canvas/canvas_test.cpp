#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QListWidget>

namespace ty::test {

class CanvasTest : public QObject {
    Q_OBJECT

    void expectNoEdit() {
        QCOMPARE(driver_->document().history().count(), 0);
        QVERIFY(driver_->document().model() == original_);
    }

    void expectOneUndoStep() { driver_->expectOneUndoStepFrom(original_); }

    std::unique_ptr<WindowDriver> driver_;
    Model original_;

private slots:
    void init() {
        driver_ = std::make_unique<WindowDriver>();
        driver_->window.live().setRunning(false);
        driver_->show(Sketch()
                          .input("x", "1x3x8x8")
                          .add("conv", "Conv", "x")
                          .add("relu", "Relu", "conv")
                          .add("gate", "Switch", "relu")
                          .add("spare", "Add", ""));
        original_ = driver_->document().model();
    }

    void cleanup() { driver_.reset(); }

    void aNodeLandsWhereItIsDropped() {
        const QPoint target = driver_->onCanvas(150, 100);
        driver_->dragFromPalette("SpatialMaxPooling", target);
        QCOMPARE(driver_->node("pool1").op, "MaxPool");
        QCOMPARE_LE((driver_->bodyOf("pool1") - target).manhattanLength(), 2);
        expectOneUndoStep();
    }

    void aDropOutsideTheCanvasAddsNothing() {
        driver_->dragFromPalette("relu", driver_->onCanvas(-60, 600));
        expectNoEdit();
    }

    void enterAddsTheBestMatchUnderTheSelection() {
        driver_->click(driver_->bodyOf("gate"));
        driver_->press(Qt::CTRL | Qt::SHIFT | Qt::Key_F);
        driver_->type("dense");
        driver_->press(Qt::Key_Return);
        QCOMPARE(driver_->bodyOf("linear1") - driver_->bodyOf("gate"), QPoint(0, rowPitch));
        expectOneUndoStep();
    }

    void wiresRunFromEitherEndOrToANodesBody() {
        driver_->drag(driver_->inputOf("spare", 1), driver_->outputOf("conv"));
        QCOMPARE(driver_->sourcesOf("spare"), "_, conv");
        driver_->drag(driver_->outputOf("gate", 1), driver_->bodyOf("spare"));
        QCOMPARE(driver_->sourcesOf("spare"), "gate:1, conv");
    }

    void aWiresEndMovesToAnotherInput() {
        driver_->drag(driver_->inputOf("relu"), driver_->inputOf("spare"));
        QCOMPARE(driver_->sourcesOf("relu"), "");
        QCOMPARE(driver_->sourcesOf("spare"), "conv");
        expectOneUndoStep();
    }

    void aWiresEndDroppedOnNothingIsRemoved() {
        driver_->drag(driver_->inputOf("relu"), driver_->onCanvas(30, 30));
        QCOMPARE(driver_->sourcesOf("relu"), "");
        expectOneUndoStep();
    }

    void aRefusedWireSaysWhy() {
        driver_->wire("gate", 0, "conv", 0);
        QCOMPARE(driver_->notice(), "That would make a cycle: gate already depends on conv.");
        driver_->wire("conv", 0, "gate", 1);
        TY_CONTAINS(driver_->notice(), "A predicate must be a bool or an index, and conv gives f32 1×16×8×8");
        driver_->drag(driver_->outputOf("conv"), driver_->outputOf("spare"));
        TY_CONTAINS(driver_->notice(), "Both ends are outputs");
        driver_->wire("relu", 0, "relu", 0);
        QCOMPARE(driver_->notice(), "A node cannot feed itself.");
        expectNoEdit();
    }

    void aBoxSelectsNodesThatThenMoveTogether() {
        driver_->drag(driver_->bodyOf("conv") - QPoint(150, 0), driver_->bodyOf("relu"), Qt::ShiftModifier);
        QCOMPARE(driver_->document().selection().nodes, std::set({driver_->id("conv"), driver_->id("relu")}));
        const QPoint before = driver_->bodyOf("relu");
        driver_->drag(driver_->bodyOf("conv"), driver_->bodyOf("conv") + QPoint(-120, 20));
        QCOMPARE(driver_->bodyOf("relu") - before, QPoint(-120, 20));
        expectOneUndoStep();
    }

    void aDragThatComesBackOrIsCancelledLeavesNoStep() {
        const QPoint home = driver_->bodyOf("conv");
        driver_->pressAndMove(home, home + QPoint(-90, 0));
        driver_->release(home);
        driver_->pressAndMove(home, home + QPoint(-90, 0));
        driver_->press(Qt::Key_Escape);
        driver_->release(home + QPoint(-90, 0));
        QCOMPARE(driver_->bodyOf("conv"), home);
        expectNoEdit();
    }

    void deletingANodeTakesItsWiresAndWeights() {
        driver_->click(driver_->bodyOf("conv"));
        driver_->click(driver_->bodyOf("spare"), Qt::ShiftModifier);
        driver_->press(Qt::Key_Delete);
        QCOMPARE(driver_->document().graph().size(), 3U);
        QCOMPARE(driver_->sourcesOf("relu"), "");
        QVERIFY(driver_->document().graph().weights().empty());
        expectOneUndoStep();
    }

    void aWireIsSelectedAndDeleted() {
        driver_->click(driver_->middleOfWireTo("relu"));
        QVERIFY(driver_->document().selection().wire == InputRef({driver_->id("relu"), 0}));
        driver_->press(Qt::Key_Delete);
        QCOMPARE(driver_->sourcesOf("relu"), "");
        expectOneUndoStep();
    }

    void pansAndZoomsAroundThePointer() {
        const QPoint start = driver_->bodyOf("conv");
        driver_->drag(driver_->onCanvas(30, 30), driver_->onCanvas(90, 70));
        const QPoint panned = driver_->bodyOf("conv");
        QCOMPARE(panned - start, QPoint(60, 40));
        QTest::wheelEvent(driver_->window.windowHandle(), panned, {0, 240});
        QCOMPARE(driver_->window.canvas().zoom(), 1.44);
        QCOMPARE_LE((driver_->bodyOf("conv") - panned).manhattanLength(), 2);
        expectNoEdit();
    }
};

TY_SUITE("canvas", CanvasTest);

} // namespace ty::test

#include "canvas_test.moc"
