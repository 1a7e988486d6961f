#include "app/files/examples.h"
#include "engine/io/model_file.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/common/icons.h"
#include "widgets/common/theme.h"

#include <QCheckBox>
#include <QDir>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>
#include <QTextBrowser>

namespace ty::test {

class FirstMinutesTest : public QObject {
    Q_OBJECT

    static bool showsStartPage(const WindowDriver& driver) {
        return std::ranges::any_of(driver.window.findChildren<QFrame*>("startPage"), &QWidget::isVisible);
    }

    static void clickEntry(WindowDriver& driver, const QString& name) {
        const QList<QPushButton*> entries = driver.find<QFrame>("startPage").findChildren<QPushButton*>();
        const auto entry = std::ranges::find(entries, name, &QWidget::accessibleName);
        QVERIFY(entry != entries.end());
        driver.click(driver.centreOf(**entry));
    }

private slots:
    void init() { QSettings().clear(); }

    void theStartPageLiesOverTheRunningExample() {
        WindowDriver driver;
        driver.window.begin();
        QTRY_VERIFY(driver.results().profile.latency.count > 0);
        QVERIFY(showsStartPage(driver));
        clickEntry(driver, "U-Net");
        QTRY_COMPARE(driver.window.files().displayName(), "u-net.tyard");
        QVERIFY(!showsStartPage(driver));
    }

    void itListsRecentFiles() {
        const Scratch scratch;
        saveModel(scratch / "mine.tyard", {Sketch().input("x", "2").output("x").graph});
        WindowDriver driver;
        driver.window.files().open((scratch / "mine.tyard").c_str());
        driver.window.files().startNew();
        driver.chooseFromMenuBar("Start page");
        clickEntry(driver, "mine.tyard");
        QTRY_COMPARE(driver.document().graph().size(), 2U);
    }

    void itSwallowsNoKeyOrClick() {
        WindowDriver driver;
        driver.window.begin();
        driver.click(driver.centreOf(driver.find<QLineEdit>("search")));
        QVERIFY(!showsStartPage(driver) && driver.find<QLineEdit>("search").hasFocus());

        driver.window.canvas().setFocus();
        driver.chooseFromMenuBar("Start page");
        driver.press(Qt::Key_Tab);
        QVERIFY(!showsStartPage(driver) && !driver.quickChoices().isEmpty());
    }

    void itIsWorkedByKeys() {
        WindowDriver driver;
        driver.window.begin();
        driver.press(Qt::Key_Down);
        driver.press(Qt::Key_Return);
        QTRY_COMPARE(driver.window.files().displayName(), "Untitled");
        QVERIFY(driver.window.canvas().hasFocus());
    }

    void itCanBeSwitchedOff() {
        WindowDriver driver;
        driver.window.begin();
        const auto* box = driver.find<QFrame>("startPage").findChild<QCheckBox*>();
        driver.click(driver.centreOf(*box, QRect(0, 0, 16, box->height())));
        driver.press(Qt::Key_Escape);
        driver.window.begin();
        QVERIFY(!showsStartPage(driver));
    }

    void anImportOpensCollapsedAndExpandsInOneStep() {
        Sketch sketch;
        sketch.input("x", "2");
        std::string last = "x";
        for (int at = 0; at < 40; ++at) {
            const std::string name = std::format("stage{}/tanh{}", at / 10, at);
            sketch.add(name, "Tanh", std::exchange(last, name));
        }
        const Scratch scratch;
        saveModel(scratch / "model.onnx", {sketch.output(last).graph});
        WindowDriver driver;
        driver.window.files().open((scratch / "model.onnx").c_str());
        const Model collapsed = driver.document().model();
        QCOMPARE(collapsed.graph.childrenOf(topLevel).size(), 6U);
        driver.press(Qt::CTRL | Qt::Key_K);
        driver.chooseFromQuickList("expand all");
        QCOMPARE(driver.document().graph().childrenOf(topLevel).size(), 42U);
        driver.expectOneUndoStepFrom(collapsed);
    }

    void theShortcutSheetHasKeysFromSubmenusToo() {
        WindowDriver driver;
        driver.press(Qt::Key_F1);
        const std::string sheet = driver.find<QTextBrowser>("shortcuts").toPlainText().toStdString();
        TY_CONTAINS(sheet, "Ctrl+Shift+G");
        TY_CONTAINS(sheet, "Cut wires");
    }

    void everyIconIsDrawnInTheThemesColour() {
        const QFileInfoList drawings = QDir(":/icons").entryInfoList({"*.svg"});
        QCOMPARE_GT(drawings.size(), std::ssize(app::examples));
        for (const QFileInfo& drawing : drawings) {
            const QImage image = ui::icon(drawing.baseName()).pixmap(64).toImage();
            const std::span pixels(reinterpret_cast<const QRgb*>(image.constBits()), std::size_t{64} * 64);
            QVERIFY2(std::ranges::count(pixels, ui::theme().mutedText.rgb()) > 50,
                     qPrintable(drawing.baseName()));
        }
    }
};

TY_SUITE("first_minutes", FirstMinutesTest);

} // namespace ty::test

#include "first_minutes_test.moc"
