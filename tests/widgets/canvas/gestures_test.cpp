#include "engine/io/model_file.h"
#include "engine/ir/bypass.h"
#include "engine/layout/grid.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/edits/clipboard.h"
#include "widgets/edits/setting_edits.h"

#include <QClipboard>
#include <QLineEdit>
#include <QMimeData>
#include <QToolButton>
#include <QTreeWidget>
#include <QWindow>

namespace ty::test {

class GesturesTest : public QObject {
    Q_OBJECT

    void show(const Sketch& sketch) {
        driver_->show(sketch);
        original_ = driver_->document().model();
    }

    void select(const Texts& names) {
        for (const std::string& name : names)
            driver_->click(driver_->bodyOf(name), &name == names.data() ? Qt::NoModifier : Qt::ShiftModifier);
    }

    void expectOneUndoStep() { driver_->expectOneUndoStepFrom(original_); }
    const Graph& graph() const { return driver_->document().graph(); }
    Position placeOf(const std::string& name) const {
        return driver_->document().positionOf(driver_->id(name));
    }
    int rowOf(const std::string& name) const { return placeOf(name).y / rowPitch; }

    Model savedAndLoaded() const {
        const Scratch scratch;
        saveModel(scratch / "model.tyard", driver_->document().model());
        return loadModel(scratch / "model.tyard", builtinOperators());
    }

    std::unique_ptr<WindowDriver> driver_;
    Model original_;

private slots:
    void init() {
        driver_ = std::make_unique<WindowDriver>();
        driver_->window.live().setRunning(false);
        show(Sketch()
                 .input("x", "1x3x8x8")
                 .add("conv", "Conv", "x", "filters=3")
                 .add("relu", "Relu", "conv")
                 .add("pool", "MaxPool", "relu", "kernel_shape=3,3")
                 .add("y", "Output", "pool"));
    }

    void cleanup() { driver_.reset(); }

    void aDoubleClickAddsAtThePointer() {
        const QPoint point = driver_->onCanvas(120, 60);
        driver_->doubleClick(point);
        driver_->chooseFromQuickList("tanh");
        QCOMPARE_LE((driver_->bodyOf("tanh1") - point).manhattanLength(), 8);
        expectOneUndoStep();
    }

    void tabAddsAfterTheSelection() {
        driver_->click(driver_->bodyOf("pool"));
        driver_->press(Qt::Key_Tab);
        driver_->chooseFromQuickList("flatten");
        QCOMPARE(driver_->sourcesOf("flatten1"), "pool");
        QCOMPARE(driver_->sourcesOf("y"), "pool");
        expectOneUndoStep();
    }

    void aWireLetGoOnNothingOffersWhatFits() {
        driver_->drag(driver_->outputOf("relu"), driver_->bodyOf("pool") + QPoint(260, 0));
        const QStringList offered = driver_->quickChoices();
        QVERIFY(offered.contains("Convolution") && offered.contains("Switch") && offered.contains("Add"));
        QVERIFY(!offered.contains("Input") && !offered.contains("Linear") && !offered.contains("Not"));
        driver_->chooseFromQuickList("sigmoid");
        QCOMPARE(driver_->sourcesOf("sigmoid1"), "relu");
        expectOneUndoStep();
    }

    void portsThatFitLightUpWhileAWireIsDragged() {
        const auto around = [&](QPoint port) {
            return driver_->window.grab(QRect(port - QPoint(9, 9), QSize(18, 18))).toImage();
        };
        show(Sketch()
                 .input("x", "4")
                 .add("above", "Add", "x")
                 .add("relu", "Relu", "above")
                 .add("below", "Add", "relu"));
        const QPoint upstream = driver_->inputOf("above", 1);
        const QPoint downstream = driver_->inputOf("below", 1);
        const std::pair before(around(upstream), around(downstream));
        driver_->pressAndMove(driver_->outputOf("relu"), driver_->bodyOf("relu") + QPoint(260, 20));
        QCOMPARE(around(upstream), before.first);
        QVERIFY(around(downstream) != before.second);
        driver_->press(Qt::Key_Escape);
        QCOMPARE(around(downstream), before.second);
    }

    void aWireFromAPredicatePortOffersWhatGivesBools() {
        show(Sketch().input("x", "1").add("gate", "Switch", "x"));
        driver_->drag(driver_->inputOf("gate", 1), driver_->bodyOf("x") + QPoint(260, 0));
        QVERIFY(!driver_->quickChoices().contains("Convolution"));
        driver_->chooseFromQuickList("greater");
        QCOMPARE(driver_->sourcesOf("gate"), "x, greater1");
        expectOneUndoStep();
    }

    void aLayerDroppedOnAWireGoesIntoItAndMakesRoom() {
        driver_->dragFromPalette("batch norm", driver_->middleOfWireTo("relu"));
        QCOMPARE(driver_->sourcesOf("relu"), "norm1");
        QCOMPARE(driver_->sourcesOf("norm1"), "conv, _, _, _, _");
        QCOMPARE(std::tuple(rowOf("conv"), rowOf("norm1"), rowOf("relu"), rowOf("y")),
                 std::tuple(1, 2, 3, 5));
        expectOneUndoStep();
    }

    void onlyALooseNodeIsSplicedByDragging() {
        show(Sketch().input("x", "4").add("a", "Relu", "x").add("b", "Relu", "a").add("loose", "Tanh", ""));
        driver_->drag(driver_->bodyOf("loose"), driver_->middleOfWireTo("b"));
        QCOMPARE(driver_->sourcesOf("loose") + " " + driver_->sourcesOf("b"), "a loose");
        expectOneUndoStep();
        driver_->drag(driver_->bodyOf("b"), driver_->middleOfWireTo("a"));
        QCOMPARE(driver_->sourcesOf("a"), "x");
    }

    void deletingCanReconnect() {
        select({"conv", "relu"});
        driver_->press(Qt::CTRL | Qt::Key_Delete);
        QCOMPARE(driver_->sourcesOf("pool"), "x");
        QVERIFY(graph().size() == 3 && graph().weights().empty());
        expectOneUndoStep();
    }

    void aBypassedNodeHandsOnItsInputInRunsAndExports() {
        show(Sketch()
                 .input("x", "2")
                 .add("scale", "Mul", "x")
                 .bind("scale", 1, "[10, 10]")
                 .add("y", "Output", "scale"));
        select({"scale"});
        driver_->press(Qt::CTRL | Qt::Key_M);
        QCOMPARE(driver_->face("scale").time, "bypassed");
        const Scratch scratch;
        saveModel(scratch / "model.onnx", driver_->document().model());
        for (const Graph& bypassed :
             {graph(), reopened(graph()), loadModel(scratch / "model.onnx", builtinOperators()).graph})
            QCOMPARE(resultsOf(bypassed, withInputs({{"x", "[1, 2]"}})), "[1, 2]");
        expectOneUndoStep();
        select({"scale"});
        driver_->press(Qt::CTRL | Qt::Key_M);
        QVERIFY(driver_->document().model() == original_);
        select({"x"});
        driver_->press(Qt::CTRL | Qt::Key_M);
        TY_CONTAINS(driver_->notice(), "x: only a node with an input and one output");
    }

    void aReplacementKeepsWiresSettingsAndAChosenName() {
        select({"pool"});
        driver_->press(Qt::CTRL | Qt::Key_H);
        driver_->chooseFromQuickList("AveragePool");
        QCOMPARE(driver_->node("pool1").op, "AveragePool");
        QCOMPARE(*attributeOf<Integers>(driver_->node("pool1"), "kernel_shape"), Integers({3, 3}));
        QCOMPARE(driver_->sourcesOf("pool1") + " " + driver_->sourcesOf("y"), "relu pool1");
        expectOneUndoStep();
        ui::renameNode(driver_->document(), driver_->id("relu"), "activation");
        select({"activation"});
        driver_->press(Qt::CTRL | Qt::Key_H);
        driver_->chooseFromQuickList("tanh");
        QCOMPARE(driver_->node("activation").op, "Tanh");
    }

    void aStrokeCutsTheWiresThatItCrosses() {
        QWindow* window = driver_->window.windowHandle();
        const QPoint side(130, 0);
        QTest::mousePress(window, Qt::RightButton, Qt::ControlModifier,
                          driver_->middleOfWireTo("relu") - side);
        for (const QPoint point :
             {driver_->middleOfWireTo("relu") + side, driver_->middleOfWireTo("pool") + side,
              driver_->middleOfWireTo("pool") - side})
            QTest::mouseMove(window, point);
        QTest::mouseRelease(window, Qt::RightButton, Qt::ControlModifier,
                            driver_->middleOfWireTo("pool") - side);
        QVERIFY(!driver_->node("relu").wire(0) && !driver_->node("pool").wire(0));
        QVERIFY(driver_->node("conv").wire(0) && driver_->node("y").wire(0));
        expectOneUndoStep();
    }

    void aWireIsLedThroughAPointThatIsSavedAndGoesWithIt() {
        driver_->drag(driver_->middleOfWireTo("relu"), driver_->middleOfWireTo("relu") + QPoint(200, 0));
        const Bends bends = driver_->document().model().bends;
        QCOMPARE(bends.at({driver_->id("relu"), 0}).at(0).x, nodeWidth / 2 + 200);
        QVERIFY(savedAndLoaded() == driver_->document().model());
        expectOneUndoStep();
        select({"conv", "relu"});
        driver_->press(Qt::CTRL | Qt::Key_Right);
        QCOMPARE(driver_->document().model().bends.begin()->second.at(0).x, nodeWidth / 2 + 212);
        driver_->wire("x", 0, "relu", 0);
        QVERIFY(driver_->document().model().bends.empty());
    }

    void aFrameCarriesItsNodes() {
        select({"conv", "relu"});
        driver_->press(Qt::CTRL | Qt::SHIFT | Qt::Key_M);
        QVERIFY(savedAndLoaded() == driver_->document().model());
        expectOneUndoStep();
        const QPoint title = driver_->bodyOf("conv") - QPoint(70, nodeHeight / 2 + 28);
        driver_->drag(title, title + QPoint(50, 0));
        QCOMPARE(std::tuple(placeOf("x").x, placeOf("conv").x, placeOf("relu").x, placeOf("pool").x),
                 std::tuple(0, 50, 50, 0));
        const QPoint corner = driver_->bodyOf("relu") + QPoint(nodeWidth / 2 + 18, nodeHeight / 2 + 18);
        driver_->drag(corner, corner + QPoint(40, 0));
        QCOMPARE(driver_->document().model().notes.begin()->second.frame.value_or(FrameSize()).width,
                 nodeWidth + 48 + 40);
    }

    void aDuplicateReadsWhatTheOriginalDoesAndOwnsItsWeights() {
        select({"conv", "relu"});
        driver_->press(Qt::CTRL | Qt::Key_D);
        QCOMPARE(driver_->sourcesOf("conv_2") + " | " + driver_->sourcesOf("relu_2"), "x, _, _ | conv_2");
        QVERIFY(driver_->node("conv_2").inputs[1] != driver_->node("conv").inputs[1]);
        QVERIFY(*graph().boundTensor(driver_->node("conv_2"), 1) ==
                *graph().boundTensor(driver_->node("conv"), 1));
        QCOMPARE(placeOf("conv_2"), Position(columnPitch, placeOf("conv").y));
        expectOneUndoStep();
    }

    void nodesPassToAnotherProgramWithTheirWeights() {
        select({"conv", "relu"});
        const Tensor filters = *graph().boundTensor(driver_->node("conv"), 1);
        driver_->press(Qt::CTRL | Qt::Key_X);
        expectOneUndoStep();
        const QByteArray bytes = QGuiApplication::clipboard()->mimeData()->data(ui::nodesMimeType);
        const auto paste = [&](const QByteArray& content) {
            auto* foreign = new QMimeData;
            foreign->setData(ui::nodesMimeType, content);
            QGuiApplication::clipboard()->setMimeData(foreign);
            driver_->press(Qt::CTRL | Qt::Key_V);
        };
        show(Sketch().input("other", "1"));
        paste(bytes.left(bytes.size() / 2));
        TY_CONTAINS(driver_->notice(), "The clipboard cannot be pasted");
        paste(bytes);
        QCOMPARE(driver_->sourcesOf("relu"), "conv");
        QVERIFY(*graph().boundTensor(driver_->node("conv"), 1) == filters);
        expectOneUndoStep();
    }

    void aSelectionIsWrappedInASwitchAndMerge() {
        show(Sketch().input("x", "2").add("minus", "Neg", "x").add("y", "Output", "minus"));
        select({"minus"});
        driver_->press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
        QCOMPARE(driver_->sourcesOf("switch1"), "x, condition");
        QCOMPARE(driver_->sourcesOf("minus") + " | " + driver_->sourcesOf("merge1") + " | " +
                     driver_->sourcesOf("y"),
                 "switch1:1 | switch1:0, minus | merge1:0");
        QCOMPARE(resultsOf(graph(), withInputs({{"x", "[1, 2]"}})), "[-1, -2]");
        expectOneUndoStep();
        driver_->setField("condition", "value", "false");
        QCOMPARE(resultsOf(graph(), withInputs({{"x", "[1, 2]"}})), "[1, 2]");
    }

    void aSelectionWithAGapCannotBeWrapped() {
        select({"conv", "pool"});
        driver_->press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
        TY_CONTAINS(driver_->notice(), "relu lies between the selected nodes");
        QVERIFY(driver_->document().model() == original_);
    }

    void aligningMovesApartWhatWouldOverlap() {
        select({"conv", "relu"});
        driver_->press(Qt::ALT | Qt::SHIFT | Qt::Key_H);
        QCOMPARE(placeOf("relu"), Position(columnPitch, placeOf("conv").y));
        expectOneUndoStep();
        select({"conv", "relu"});
        driver_->press(Qt::CTRL | Qt::Key_L);
        QTRY_VERIFY(driver_->document().model() == original_);
    }

    void oneFieldSetsAllTheSelectedNodes() {
        show(Sketch()
                 .input("x", "1x3x8x8")
                 .add("a", "Conv", "x", "filters=4")
                 .add("b", "Conv", "a", "filters=8"));
        select({"a", "b"});
        QCOMPARE(driver_->find<QLineEdit>("filters").placeholderText(), "various");
        driver_->typeOver(driver_->find<QLineEdit>("filters"), "5");
        QCOMPARE(graph().boundTensor(driver_->node("b"), 1)->extents(), Extents({5, 5, 3, 3}));
        expectOneUndoStep();
    }

    void onlyANodeThatLostTrainedWeightsSaysSo() {
        show(Sketch().input("x", "1x2").add("a", "Gemm", "x", "units=2").add("b", "Gemm", "a", "units=2"));
        ui::typeWeight(driver_->document(), *driver_->node("b").boundWeight(1), "7");
        driver_->setField("a", "units", "3");
        QVERIFY(driver_->face("b").hasLostWeights && !driver_->face("a").hasLostWeights);
        driver_->press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(!driver_->face("b").hasLostWeights);
        QCOMPARE(text(*graph().boundTensor(driver_->node("b"), 1)), "[[7, 7], [7, 7]]");
    }

    void aShapeErrorOffersItsFix() {
        show(Sketch().input("x", "1x3x8x8").add("dense", "Gemm", "x"));
        driver_->click(driver_->bodyOf("dense"));
        auto& fix = driver_->find<QToolButton>("fix");
        QCOMPARE(fix.text(), "Insert Flatten");
        fix.click();
        QCOMPARE(driver_->sourcesOf("dense"), "flatten1, _, _");
        QVERIFY(!driver_->document().analysis().hasErrors());
        expectOneUndoStep();
    }

    void nodesAreFoundByNameOperatorOrShape() {
        for (const auto& [search, name] :
             {std::pair("rel", "relu"), {"MaxPool", "pool"}, {"conv 3x8x8", "conv"}}) {
            driver_->press(Qt::CTRL | Qt::Key_F);
            driver_->chooseFromQuickList(search);
            QCOMPARE(driver_->document().selection().soleNode(), driver_->id(name));
        }
        driver_->press(Qt::CTRL | Qt::Key_K);
        driver_->chooseFromQuickList("reconnect");
        QCOMPARE(driver_->sourcesOf("relu"), "x");
    }

    void aScopeInTheOutlineSelectsItsNodes() {
        ui::renameNode(driver_->document(), driver_->id("conv"), "/block/conv");
        ui::renameNode(driver_->document(), driver_->id("relu"), "/block/relu");
        driver_->clickTab("Outline");
        const auto& tree = driver_->find<QTreeWidget>("outline");
        QCOMPARE(tree.topLevelItemCount(), 4);
        driver_->click(driver_->centreOf(*tree.viewport(), tree.visualItemRect(tree.topLevelItem(1))));
        QCOMPARE(driver_->document().selection().nodes,
                 std::set({driver_->id("/block/conv"), driver_->id("/block/relu")}));
        driver_->click(driver_->bodyOf("pool"));
        QCOMPARE(tree.currentItem()->text(0), "pool");
    }

    void aPinchZooms() {
        const QPointF point = driver_->window.canvas().viewport()->rect().center();
        QNativeGestureEvent pinch(Qt::ZoomNativeGesture, QPointingDevice::primaryPointingDevice(), 2, point,
                                  point, point, 0.5, {});
        QCoreApplication::sendEvent(driver_->window.canvas().viewport(), &pinch);
        QCOMPARE(driver_->window.canvas().zoom(), 1.5);
    }

    void aResidualNetworkIsBuiltByKeyboardAlone() {
        show(Sketch());
        driver_->window.canvas().setFocus();
        const auto add = [&](const QString& search) {
            driver_->press(Qt::Key_Tab);
            driver_->chooseFromQuickList(search);
        };
        const auto typeIn = [&](QKeyCombination opening, const QString& typed) {
            driver_->press(opening);
            driver_->type(typed);
            driver_->press(Qt::Key_Return);
        };
        add("input");
        typeIn(Qt::Key_Return, "1x4x8x8");
        add("conv");
        typeIn(Qt::Key_Return, "4");
        add("add");
        typeIn(Qt::Key_F2, "skip");
        add("output");
        for (int up = 0; up < 3; ++up)
            driver_->press(Qt::Key_Up);
        driver_->press(Qt::CTRL | Qt::Key_J);
        driver_->chooseFromQuickList("skip");
        QCOMPARE(driver_->sourcesOf("skip") + " | " + driver_->sourcesOf("output1"), "conv1, input1 | skip");
        QCOMPARE(toString(runOnce(graph()).at(0).extents()), "1×4×8×8");
    }
};

TY_SUITE("gestures", GesturesTest);

} // namespace ty::test

#include "gestures_test.moc"
