#include "engine/edit/modules.h"
#include "tests/support/exports.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/edits/blocks.h"
#include "widgets/edits/module_library.h"
#include "widgets/edits/setting_edits.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QListWidget>
#include <QScrollArea>
#include <fstream>

namespace ty::test {

class ModuleLibraryTest : public QObject {
    Q_OBJECT

    static void showWire(WindowDriver& driver, const std::string& shape) {
        driver.window.live().setRunning(false);
        driver.show(Sketch().input("x", shape).add("y", "Output", "x"));
    }

    static void insert(WindowDriver& driver, const QString& title) {
        driver.doubleClick(driver.middleOfWireTo("y"));
        driver.chooseFromQuickList(title);
    }

    static const Tensor& weight(WindowDriver& driver, const std::string& layer) {
        return driver.document().graph().weights().at(*driver.node(layer).boundWeight(1)).tensor;
    }

    static void saveAs(WindowDriver& driver, const QString& module) {
        driver.setField("se1", "module", module);
        driver.chooseFromContextMenu(driver.bodyOf("se1"), "Save to my modules");
    }

private slots:
    void cleanup() {
        std::filesystem::remove_all(ui::ModuleLibrary::folder());
        ui::ModuleLibrary::instance().rescan();
    }

    void eachBlockKeepsItsInputsShapeRunsAndExports() {
        WindowDriver driver;
        for (const ui::Block& block : ui::builtinBlocks()) {
            if (block.attach)
                continue; // It adds more than a module, and has a test of its own.
            showWire(driver, block.rank == 4 ? "2x12x5x5" : "2x5x12");
            const Model original = driver.document().model();
            insert(driver, block.title.c_str());
            QCOMPARE(driver.sourcesOf("y"), block.namePrefix + "1");
            driver.expectOneUndoStepFrom(original);
            const Model& model = driver.document().model();
            QCOMPARE(Sketch{model.graph}.problems(), "");
            QCOMPARE(Sketch{model.graph}.typeOf(block.namePrefix + "1"), Sketch{model.graph}.typeOf("x"));
            QCOMPARE_LT(differenceBetween(exported(model).model.graph, model.graph), 1e-5);
        }
    }

    void aBlockFollowsItsInput() {
        WindowDriver driver;
        showWire(driver, "1x8x5x5");
        insert(driver, "Inverted residual");
        driver.setField("x", "shape", "1x4x5x5");
        QCOMPARE(Sketch{driver.document().graph()}.problems(), "");
        QCOMPARE(toString(weight(driver, "inverted1/depthwise").extents()), "24×1×3×3");
    }

    void instancesShareWeightsWhenAsked() {
        WindowDriver driver;
        showWire(driver, "1x8x5x5");
        insert(driver, "Residual block");
        insert(driver, "Residual block");
        QVERIFY(weight(driver, "residual1/conv1") != weight(driver, "residual2/conv1"));
        const std::size_t apart = driver.document().graph().weights().size();
        const auto toggle = [&] {
            driver.click(driver.bodyOf("residual2"));
            auto& box = driver.find<QCheckBox>("shares_weights");
            driver.find<QScrollArea>().ensureWidgetVisible(&box);
            driver.click(driver.centreOf(box, QRect(0, 0, 16, box.height())));
        };
        toggle();
        QCOMPARE(*driver.node("residual2/conv1").boundWeight(1), "residual1/conv1.weight");
        QCOMPARE(driver.document().graph().weights().size(), apart / 2);
        QCOMPARE(reopened(driver.document().graph()).weights().size(), apart / 2);
        toggle();
        QCOMPARE(driver.document().graph().weights().size(), apart);
        QCOMPARE(weight(driver, "residual2/conv1"), weight(driver, "residual1/conv1"));
    }

    void aSavedModuleComesBackWithItsWeightsWhateverItsName() {
        WindowDriver driver;
        showWire(driver, "1x8x5x5");
        insert(driver, "Squeeze and excite");
        ui::typeWeight(driver.document(), "se1/squeeze.weight", "0.25");
        const Tensor typed = weight(driver, "se1/squeeze");
        saveAs(driver, "../<b>mine");
        QVERIFY(ui::ModuleLibrary::has("../<b>mine"));
        QCOMPARE(std::ranges::distance(std::filesystem::directory_iterator(ui::ModuleLibrary::folder())), 1);

        showWire(driver, "1x8x5x5");
        driver.dragFromPalette("mine", driver.middleOfWireTo("y"));
        QCOMPARE(moduleNameOf(driver.node(driver.sourcesOf("y"))), "../<b>mine");
        QCOMPARE(weight(driver, driver.sourcesOf("y") + "/squeeze"), typed);
    }

    void replacingAndRemovingAskFirst() {
        WindowDriver driver;
        showWire(driver, "1x8x5x5");
        insert(driver, "Squeeze and excite");
        saveAs(driver, "Mine");
        driver.willAnswer(QMessageBox::Cancel);
        saveAs(driver, "Mine");
        TY_CONTAINS(driver.lastMessage, "named Mine already");

        driver.click(driver.centreOf(driver.find<QLineEdit>("search")));
        driver.type("Mine");
        const auto& list = driver.find<QListWidget>("palette");
        driver.willAnswer(QMessageBox::Ok);
        driver.chooseFromContextMenu(driver.centreOf(*list.viewport(), list.visualItemRect(list.item(0))),
                                     "Remove from my modules…");
        QTRY_VERIFY(!ui::ModuleLibrary::has("Mine"));
        QCOMPARE(list.count(), 0);
    }

    void aDamagedEntryIsRefusedByName() {
        WindowDriver driver;
        showWire(driver, "1x8x5x5");
        std::filesystem::create_directories(ui::ModuleLibrary::folder() / "Broken");
        std::ofstream(ui::ModuleLibrary::folder() / "Broken/module.tyard") << "{";
        ui::ModuleLibrary::instance().rescan();
        driver.dragFromPalette("Broken", driver.onCanvas(100, 100));
        TY_CONTAINS(driver.notice(), "Broken/module.tyard");
        QCOMPARE(driver.document().history().count(), 0);
    }
};

TY_SUITE("module_library", ModuleLibraryTest);

} // namespace ty::test

#include "module_library_test.moc"
