#include "engine/formats/safetensors.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QApplication>
#include <QLabel>
#include <QMenu>

namespace ty::test {

class ModelPartsTest : public QObject {
    Q_OBJECT

    static Sketch chain() {
        return Sketch()
            .input("x", "1x2")
            .add("dense", "Gemm", "x", "units=2")
            .add("relu", "Relu", "dense")
            .add("soft", "Softmax", "relu")
            .output("soft");
    }

    static void showImported(WindowDriver& driver, const std::string& graph) {
        driver.show(Sketch{importText(graph)});
    }

    static Graph loaded(const Path& path) { return loadModel(path, builtinOperators()).graph; }

private slots:
    void exportsTheModelWithoutSavingIt() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(chain());
        driver.setField("relu", "name", "act");
        driver.willChooseFile(scratch / "whole");
        driver.chooseFromMenuBar("Export ONNX…");
        QTRY_COMPARE(driver.notice(), "Exported whole.onnx.");
        QCOMPARE(resultsOf(loaded(scratch / "whole.onnx")), resultsOf(driver.document().graph()));
        QVERIFY(!driver.document().history().isClean());
    }

    void exportsCodeAndAsksBeforeReplacingWeights() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(chain());
        driver.willChooseFile(scratch / "net");
        driver.chooseFromMenuBar("Export PyTorch code…");
        QTRY_COMPARE(driver.notice(), "Exported net.py.");
        TY_CONTAINS(readFile(scratch / "net.py"), "self.dense = nn.Linear(");
        QVERIFY(std::filesystem::exists(scratch / "net.safetensors"));

        scratch.write("other.safetensors", "trained");
        driver.willChooseFile(scratch / "other.py");
        driver.willAnswer(QMessageBox::Cancel);
        driver.chooseFromMenuBar("Export PyTorch code…");
        QTRY_VERIFY(!driver.lastMessage.empty());
        TY_CONTAINS(driver.lastMessage, "other.safetensors");
        QCOMPARE(readFile(scratch / "other.safetensors"), "trained");
        QVERIFY(!std::filesystem::exists(scratch / "other.py"));
    }

    void aRefusedExportNamesTheNode() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(Sketch().add("loose", "Relu", "_").output("loose"));
        driver.willChooseFile(scratch / "bad.onnx");
        driver.willAnswer(QMessageBox::Ok);
        driver.chooseFromMenuBar("Export ONNX…");
        QTRY_VERIFY(!driver.lastMessage.empty());
        TY_CONTAINS(driver.lastMessage, "loose");
        QVERIFY(std::filesystem::is_empty(scratch.path()));
    }

    void exportsASelectionAsAModel() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(chain());
        driver.click(driver.bodyOf("relu"));
        driver.click(driver.bodyOf("soft"), Qt::ShiftModifier);
        driver.willChooseFile(scratch / "part.onnx");
        driver.chooseFromContextMenu(driver.bodyOf("relu"), "Export selection…");
        QTRY_COMPARE(driver.notice(), "Exported part.onnx.");
        QCOMPARE(resultsOf(loaded(scratch / "part.onnx"), withInputs({{"dense", "[[-1, -2]]"}})),
                 "[[0.5, 0.5]]");
        QCOMPARE(driver.document().history().count(), 0);
    }

    void aWireIsMadeAnOutputOrCut() {
        WindowDriver driver;
        driver.show(chain());
        const Model before = driver.document().model();
        const Graph& graph = driver.document().graph();
        driver.chooseFromContextMenu(driver.middleOfWireTo("relu"), "Make output");
        QCOMPARE(graph.nodesOf(own::output).size(), 2U);
        const Node& added = *graph.nodesOf(own::output)[1];
        QCOMPARE(driver.sourcesOf(added.name), "dense");
        QCOMPARE(driver.document().positionOf(added.id).y, driver.document().positionOf(driver.id("relu")).y);
        QCOMPARE_GT(driver.document().positionOf(added.id).x,
                    driver.document().positionOf(driver.id("relu")).x);
        QTRY_COMPARE(driver.capture().outputs.size(), 2U);
        driver.press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(driver.document().model() == before);

        driver.chooseFromContextMenu(driver.middleOfWireTo("dense"), "Cut here");
        QCOMPARE(graph.size(), 2U);
        QVERIFY(graph.weights().empty());
        TY_CONTAINS(driver.notice(), "Removed 4 nodes");
        driver.press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(driver.document().model() == before);
    }

    void aCutInsideAModuleSparesItsOtherInstances() {
        WindowDriver driver;
        driver.show(chain());
        driver.click(driver.bodyOf("relu"));
        driver.click(driver.bodyOf("soft"), Qt::ShiftModifier);
        driver.press(Qt::CTRL | Qt::Key_G);
        const Graph& graph = driver.document().graph();
        const std::string first = graph.nodesOf(own::module)[0]->name;
        driver.press(Qt::CTRL | Qt::Key_I);
        const std::string second = graph.nodesOf(own::module)[1]->name;
        driver.document().edit("wire", [&](Model& model) {
            model.graph.connect({driver.id(second), 0}, Value{driver.id(first), 0});
        });
        driver.document().enter(driver.id(second));
        driver.chooseFromContextMenu(driver.middleOfWireTo(second + "/soft"), "Cut here");
        QVERIFY(graph.findNode(first + "/soft") && !graph.findNode(second + "/soft"));
        QCOMPARE_LT(relativeError(runOnce(graph)[0], runOnce(chain().graph)[0]), 1e-6);
    }

    void aRightDragPansWithoutAMenu() {
        WindowDriver driver;
        driver.show(chain());
        const QPoint from = driver.bodyOf("relu");
        QWindow* window = driver.window.windowHandle();
        QTest::mousePress(window, Qt::RightButton, {}, from);
        QTest::mouseMove(window, from + QPoint(50, 0));
        QTest::mouseRelease(window, Qt::RightButton, {}, from + QPoint(50, 0));
        QCOMPARE_GT(driver.bodyOf("relu").x(), from.x() + 40);
        QVERIFY(!QApplication::activePopupWidget());
    }

    void weightsAreSavedAndLoadedByName() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(chain());
        const Model before = driver.document().model();
        const std::string weight = *driver.node("dense").boundWeight(1);
        const std::string bias = *driver.node("dense").boundWeight(2);
        driver.willChooseFile(scratch / "saved.safetensors");
        driver.chooseFromMenuBar("Save weights…");
        QVERIFY(readSafetensors(scratch / "saved.safetensors").at(bias) ==
                before.graph.weights().at(bias).tensor);

        writeSafetensors(
            scratch / "new.safetensors",
            {{weight, literal("[[1, 2], [3, 4]]")}, {bias, literal("[1]")}, {"spare", literal("1")}});
        driver.willChooseFile(scratch / "new.safetensors");
        driver.willAnswer(QMessageBox::Ok);
        driver.chooseFromMenuBar("Load weights…");
        QTRY_VERIFY(!driver.lastMessage.empty());
        for (const std::string& part : Texts{"loaded 1 weight", bias, "spare"})
            TY_CONTAINS(driver.lastMessage, part);
        QCOMPARE(text(driver.document().graph().weights().at(weight).tensor), "[[1, 2], [3, 4]]");
        driver.press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(driver.document().model() == before);

        driver.willAnswer(QMessageBox::Ok);
        driver.dropFiles({scratch / "new.safetensors"}, driver.onCanvas(30, 30));
        QTRY_COMPARE(text(driver.document().graph().weights().at(weight).tensor), "[[1, 2], [3, 4]]");
    }

    void aNewInputSizeRewritesOrFlagsItsConstants() {
        WindowDriver driver;
        showImported(driver, "g (float[1,6,5] x) => (float[1,30] y, float[1,6,5] z) "
                             "<int64[2] target = {1, 30}, float[6,1] places = {1, 2, 3, 4, 5, 6}> "
                             "{ [flat] y = Reshape(x, target) [placed] z = Add(x, places) }");
        const Model before = driver.document().model();
        const Graph& graph = driver.document().graph();
        const auto isFlagged = [&] {
            return std::ranges::any_of(
                driver.document().analysis().diagnostics, [&](const Diagnostic& problem) {
                    return problem.node == driver.id("placed") && problem.severity == Severity::Warning;
                });
        };
        driver.setField("x", "shape", "1x7x5");
        QCOMPARE(text(*graph.boundTensor(driver.node("flat"), 1)), "i64 [1, 35]");
        TY_CONTAINS(driver.notice(), "1 rewritten, 1 to check");
        TY_CONTAINS(driver.labelText("rewrittenSizes"), "flat: ");
        TY_CONTAINS(driver.labelText("flaggedSizes"), "placed: ");
        QVERIFY(isFlagged());

        driver.press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(driver.document().model() == before && !isFlagged());
        driver.press(Qt::CTRL | Qt::SHIFT | Qt::Key_Z);
        QVERIFY(isFlagged());
        driver.setField("placed", "B", "1");
        QVERIFY(driver.document().analysis().diagnostics.empty());
    }

    void anUnknownOperatorShowsItsAttributes() {
        WindowDriver driver;
        Sketch sketch;
        sketch.graph.add({.name = "odd",
                          .op = "Odd",
                          .domain = "vendor",
                          .attributes = {{"alpha", 0.5F}, {"opaque:body", std::string("SECRET")}},
                          .outputs = Texts(1)});
        driver.show(sketch);
        driver.click(driver.bodyOf("odd"));
        std::string shown;
        for (const QLabel* label : driver.window.findChildren<QLabel*>())
            shown += label->text().toStdString() + "|";
        for (const char* part : {"vendor.Odd|", "alpha|0.5|", "body|kept for export|"})
            TY_CONTAINS(shown, part);
        QCOMPARE(shown.find("SECRET"), std::string::npos);
    }
};

TY_SUITE("model_parts", ModelPartsTest);

} // namespace ty::test

#include "model_parts_test.moc"
