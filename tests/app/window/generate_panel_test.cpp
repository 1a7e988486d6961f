#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/generate/token_text.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTableView>

namespace ty::test {

class GeneratePanelTest : public QObject {
    Q_OBJECT

    static void ask(WindowDriver& driver, const QString& prompt) {
        driver.press(Qt::ALT | Qt::Key_3);
        driver.find<QSpinBox>("mostTokens").setValue(20);
        driver.typeOver(driver.find<QLineEdit>("prompt"), prompt);
        driver.press(Qt::Key_Return);
    }

private slots:
    void itWritesAndTheCanvasShowsThatWork() {
        WindowDriver driver;
        QVERIFY(driver.window.files().open(TENSORYARD_SOURCE_DIR "/tests/fuzz/cases/gguf/seed-llama.gguf"));
        QCOMPARE(driver.face("Layers").name, "Layer ×2");
        ask(driver, "<b>a graph</b>");
        QTRY_COMPARE_WITH_TIMEOUT(driver.find<QPushButton>("write").text(), "Write", 60'000);
        TY_CONTAINS(driver.find<QLabel>("generateFigures").text().toStdString(), "20 written at");
        QCOMPARE(driver.results().profile.timedLatency.count, 9);
        QTRY_COMPARE(driver.face("Layers").layerPercents.size(), 2U);
        driver.find<QComboBox>("profiledPart").setCurrentIndex(1);
        QCOMPARE(driver.results().profile.timedLatency.count, 1);

        auto& text = driver.find<ui::TokenText>();
        QVERIFY(text.toPlainText().startsWith("<b>a graph</b>\n\n"));
        text.setFocus();
        driver.press(Qt::Key_Right);
        QCOMPARE(driver.find<QTableView>("alternatives").model()->rowCount(), 8);
    }

    void aModelThatWritesNoTextSaysSo() {
        WindowDriver driver;
        driver.show(Sketch().input("x", "2").output("x"));
        ask(driver, "a");
        QTRY_COMPARE_WITH_TIMEOUT(driver.find<QPushButton>("write").text(), "Write", 60'000);
        TY_CONTAINS(driver.find<QLabel>("generateError").text().toStdString(), "the model has no tokenizer");
    }
};

TY_SUITE("generate_panel", GeneratePanelTest);

} // namespace ty::test

#include "generate_panel_test.moc"
