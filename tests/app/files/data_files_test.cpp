#include "engine/formats/safetensors.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QApplication>
#include <QComboBox>
#include <QImage>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>
#include <thread>

namespace ty::test {

class DataFilesTest : public QObject {
    Q_OBJECT

    static Path picture(const Scratch& scratch, const std::string& name, QColor colour) {
        QImage image(8, 6, QImage::Format_RGB32);
        image.fill(colour);
        image.save((scratch / name).c_str());
        return scratch / name;
    }

    static Sketch colours() {
        return Sketch().input("x", "Nx3x1x1").add("flat", "Flatten", "x").output("flat");
    }

    static void showValuesOf(WindowDriver& driver, const std::string& name) {
        driver.click(driver.bodyOf(name));
        driver.clickTab("Values");
    }

private slots:
    void aDroppedImageIsPreprocessedAndUndone() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(colours());
        const Model before = driver.document().model();
        driver.dropFiles({picture(scratch, "red.png", {255, 51, 0})}, driver.bodyOf("x"));
        QTRY_COMPARE(driver.face("x").caption, "Input · red.png");
        driver.clickTab("Values");
        QTRY_COMPARE(driver.shownText(), "1 0.2 0");
        QTRY_VERIFY(driver.face("x").thumbnail);
        QCOMPARE(driver.find<QLineEdit>("samples").text(), "1 image");

        driver.setField("x", "scale", "1/2");
        driver.setField("x", "mean", "7.5, 1, 0");
        QTRY_COMPARE(driver.shownText(), "120 24.5 0");
        for (int step = 0; step < 3; ++step)
            driver.press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(driver.document().model() == before);
    }

    void anArchiveFeedsEveryInputThatItNames() {
        const Scratch scratch;
        saveNpz(scratch / "batch.npz",
                {{"ids", literal("[[3.0, 4]]")}, {"attention_mask", literal("[[1.0, 0]]")}});
        WindowDriver driver;
        driver.show(Sketch()
                        .input("ids", "NxT")
                        .input("attention_mask", "NxT")
                        .add("y", "Mul", "ids, attention_mask")
                        .output("y"));
        driver.dropFiles({scratch / "batch.npz"}, driver.bodyOf("ids"));
        QTRY_COMPARE(driver.face("attention_mask").caption, "Input · batch.npz");
        driver.click(driver.bodyOf("y"));
        driver.clickTab("Values");
        QTRY_COMPARE(driver.shownText(), "3 0");
    }

    void aPathMayBePastedAsOtherProgramsGiveIt() {
        const Scratch scratch;
        const std::string file = scratch / "my model.tyard";
        saveModel(file, {colours().graph});
        for (const std::string& typed : {file + " ", "'" + file + "'", "file://" + file}) {
            WindowDriver driver;
            driver.willChooseFile(typed);
            driver.window.files().chooseAndOpen();
            QCOMPARE(driver.window.files().displayName(), "my model.tyard");
        }
    }

    void aFolderIsSteppedThroughWithItsClassNames() {
        const Scratch scratch;
        picture(scratch, "1.png", Qt::green);
        picture(scratch, "2.png", Qt::blue);
        WindowDriver driver;
        driver.window.live().setRunning(false);
        driver.show(colours());
        const std::string output = driver.document().graph().nodesOf(own::output)[0]->name;
        driver.dropFiles({scratch.path()}, driver.bodyOf("x"));
        QTRY_VERIFY(driver.node("x").attributes.contains("samples"));
        driver.dropFiles({scratch.write("names.txt", "red\ngreen, <b>\nblue\n")}, driver.bodyOf("x"));
        QTRY_COMPARE(driver.face(output).caption, "Output · green, <b> 1.00");
        driver.press(Qt::Key_F8);
        QTRY_COMPARE(driver.face(output).caption, "Output · blue 1.00");
    }

    void dataThatDoesNotFitChangesNothing() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(Sketch().input("a", "Nx3").input("b", "Nx2").output("a").output("b"));
        const Path table = scratch.write("table.csv", "1,2\n3,4\n");
        driver.dropFiles({table}, driver.onCanvas(30, 30));
        QCOMPARE(driver.notice(), "Drop it on the Input that it is for.");
        driver.willAnswer(QMessageBox::Ok);
        driver.dropFiles({table}, driver.bodyOf("a"));
        QTRY_VERIFY(!driver.lastMessage.empty());
        TY_CONTAINS(driver.lastMessage, "table.csv: 2 rows of 2 values cannot be arranged as N×3");
        QCOMPARE(driver.document().history().count(), 0);
    }

    void aShapeThatSymbolsCannotTellShowsAtTheChosenSizes() {
        Sketch sketch;
        sketch.input("x", "batch,4")
            .add("sizes", "Shape", "x")
            .add("real", "Cast", "sizes", "to=1")
            .add("whole", "Cast", "real", "to=7")
            .add("zeros", "ConstantOfShape", "whole")
            .add("last", "Neg", "zeros")
            .output("last");
        WindowDriver driver;
        driver.show(sketch);
        const auto face = [&] {
            return driver.window.canvas().canvas().wireItem({driver.id("last"), 0}).face();
        };
        QCOMPARE(face().label, "?×?");
        QTRY_COMPARE(face().presentShape, "1×4");
        QCoreApplication::processEvents(); // A toolbar shows its new fields only then.
        driver.typeOver(driver.find<QLineEdit>("dimension batch"), "3");
        QTRY_COMPARE(face().presentShape, "3×4");
    }

    void eachOpenDimensionHasOneField() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(
            Sketch().input("ids", "batch,length", "i64").input("mask", "batch,length,?").output("mask"));
        const auto outputSize = [&] {
            return driver.capture().outputs.empty() ? 0 : driver.capture().outputs[0].size;
        };
        QTRY_COMPARE(outputSize(), 128 * 128);
        QCOMPARE(driver.window.findChildren<QLineEdit*>("dimension length").size(), 1);
        driver.typeOver(driver.find<QLineEdit>("dimension length"), "5");
        driver.typeOver(driver.find<QLineEdit>("dimension batch"), "2");
        driver.typeOver(driver.find<QLineEdit>("dimension mask[2]"), "7x");
        QTRY_COMPARE(outputSize(), 2 * 5 * 7);
        driver.typeOver(driver.find<QLineEdit>("dimension batch"), "");
        QTRY_COMPARE(outputSize(), 5 * 7);
        QCOMPARE(driver.document().history().count(), 0);

        // A file's own length takes over, in the other input too.
        driver.click(driver.bodyOf("ids"));
        driver.willChooseFile(scratch.write("ids.csv", "101,7,102\n"));
        driver.click(driver.centreOf(driver.find<QToolButton>("File…")));
        QTRY_COMPARE(outputSize(), 3 * 7);
        QCOMPARE(driver.find<QLineEdit>("dimension length").text(), "3");

        driver.setField("ids", "shape", "4, 3");
        driver.setField("mask", "shape", "4");
        QTRY_COMPARE(outputSize(), 4);
        QTRY_VERIFY(driver.window.findChildren<QLineEdit*>("dimension batch").isEmpty());
    }

    void smallWeightsAreTypedInTheInspector() {
        WindowDriver driver;
        driver.show(Sketch()
                        .add("x", "Input", "", "shape=1,2; samples=[[1, 10]]")
                        .add("dense", "Gemm", "x", "units=2"));
        const Graph& graph = driver.document().graph();
        const std::string weight = *driver.node("dense").boundWeight(1);
        const auto fieldOf = [&](int port) {
            return QString::fromStdString(driver.document().operatorOf(driver.id("dense"))->inputName(port));
        };
        driver.setField("dense", fieldOf(1), "[1, 2, 3, 4]");
        driver.setField("dense", fieldOf(2), "0.5");
        QCOMPARE(text(graph.weights().at(weight).tensor), "[[1, 2], [3, 4]]");
        QCOMPARE(graph.weights().at(weight).role, WeightRole::Trainable);
        driver.clickTab("Values");
        QTRY_COMPARE(driver.shownText(), "21.5 43.5");

        driver.setField("dense", fieldOf(1), "[1, 2, 3]");
        TY_CONTAINS(driver.labelText("refusal"), "needs 4 numbers, or one for all");
        QCOMPARE(driver.document().history().count(), 2);
        driver.setField("dense", "units", "100");
        QVERIFY(driver.find<QLineEdit>(fieldOf(1)).isReadOnly());
    }

    void savesAllOfATensorOrWeight() {
        const Scratch scratch;
        WindowDriver driver;
        const Sketch sketch =
            Sketch().input("x", "300x70").add("dense", "Gemm", "x", "units=90").output("dense");
        driver.show(sketch);
        showValuesOf(driver, "dense");
        const auto saveAs = [&](const std::string& name) {
            QTRY_VERIFY(driver.window.findChild<QToolButton*>("saveTensor")->isVisible());
            driver.willChooseFile(scratch / name);
            driver.click(driver.centreOf(driver.find<QToolButton>("saveTensor")));
        };
        saveAs("result");
        QTRY_VERIFY(std::filesystem::exists(scratch / "result.npy"));
        QCOMPARE_LT(relativeError(loadTensor(scratch / "result.npy"), runOnce(sketch.graph)[0]), 1e-5);

        const std::string weight = *driver.node("dense").boundWeight(1);
        QTest::keyClick(&driver.find<QComboBox>("tensorChooser"), Qt::Key_Down);
        for (const std::string name : {"weight.csv", "weight.safetensors", "weight.pb"}) {
            saveAs(name);
            QTRY_VERIFY(std::filesystem::exists(scratch / name) && !QApplication::activeModalWidget());
            QVERIFY(loadTensor(scratch / name) == sketch.graph.weights().at(weight).tensor);
        }
    }

    void aLongJobShowsProgressAndCanBeCancelled() {
        WindowDriver driver;
        driver.whenShown([](QWidget* dialog) {
            QTest::mouseClick(dialog->findChild<QPushButton*>(), Qt::LeftButton);
            return true;
        });
        std::thread::id jobThread;
        // It ends only by being cancelled, which takes a window that answers the mouse.
        QVERIFY(!driver.window.work().read("Endless", "It failed.", [&](const Progress& progress) {
            jobThread = std::this_thread::get_id();
            while (true) {
                progress(0.5);
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
            }
        }));
        QVERIFY(jobThread != std::this_thread::get_id());
        QVERIFY(!QApplication::activeModalWidget());
        driver.show(colours());
        QTRY_VERIFY(driver.results().plan);
    }
};

TY_SUITE("data_files", DataFilesTest);

} // namespace ty::test

#include "data_files_test.moc"
