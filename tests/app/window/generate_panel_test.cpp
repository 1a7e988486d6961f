#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/generate/token_text.h"
#include "widgets/tensors/attention_chart.h"

#include <QCheckBox>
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
        driver.find<QSpinBox>("mostTokens").setValue(20);
        driver.typeOver(driver.find<QLineEdit>("prompt"), prompt);
        driver.press(Qt::Key_Return);
    }

    static void openDecoder(WindowDriver& driver) {
        QVERIFY(driver.window.files().open(TENSORYARD_SOURCE_DIR "/tests/fuzz/cases/gguf/seed-llama.gguf"));
    }

    static QString writtenText(WindowDriver& driver) {
        std::ignore =
            QTest::qWaitFor([&] { return driver.find<QPushButton>("write").text() == "Write"; }, 60'000);
        return driver.find<ui::TokenText>().toPlainText();
    }

private slots:
    void itWritesAndTheCanvasShowsThatWork() {
        WindowDriver driver;
        openDecoder(driver);
        QCOMPARE(driver.face("Layers").name, "Layer ×2");
        ask(driver, "<b>a graph</b>");
        QTRY_COMPARE_WITH_TIMEOUT(driver.find<QPushButton>("write").text(), "Write", 60'000);
        TY_CONTAINS(driver.find<QLabel>("generateFigures").text().toStdString(), "20 written at");
        TY_CONTAINS(driver.find<QLabel>("generateFigures").text().toStdString(), "% of the memory's");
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

    void steppingGivesTheSameTextAndShowsEachTokensAttention() {
        WindowDriver driver;
        openDecoder(driver);
        driver.find<QCheckBox>("chat").setChecked(false);
        ask(driver, "the");
        const QString original = writtenText(driver);
        auto& text = driver.find<ui::TokenText>();
        text.choose(2);
        for (const std::size_t token : {3, 4}) {
            driver.find<QPushButton>("stepToken").click();
            QVERIFY(original.startsWith(writtenText(driver)));
            QCOMPARE(text.chosen(), token);
        }
        QCOMPARE_LT(text.toPlainText().size(), original.size());
        driver.find<QPushButton>("tokenAttention").click();
        const auto& chart = driver.find<ui::AttentionChart>();
        QTRY_COMPARE_WITH_TIMEOUT(chart.content().queries.size(), 5U, 60'000);
        QCOMPARE(chart.content().queries[0], "the");
        const Tensor weights = chart.content().weights.value_or(Planes()).values;
        QVERIFY(weights.at(0) == 1 && weights.at(1) == 0);
    }

    void editingALayerWritesAgainAndTheLoopWritesTheSame() {
        WindowDriver driver;
        openDecoder(driver);
        ask(driver, "a graph");
        const QString original = writtenText(driver);
        driver.find<QCheckBox>("bypassLayer").click();
        const QString bypassed = writtenText(driver);
        QVERIFY(bypassed != original);
        TY_CONTAINS(driver.find<QLabel>("generateFigures").text().toStdString(), "before the edit");
        auto& bits = driver.find<QComboBox>("layerBits");
        bits.setCurrentIndex(0);
        emit bits.activated(0);
        QCOMPARE(driver.node("/blk.0/ffn_up").op, "MatMul");
        QCOMPARE(writtenText(driver), bypassed);
        driver.find<QPushButton>("addLoop").click();
        QCOMPARE(driver.face("generation/sample").caption, "Sample · greedy");
        driver.find<QPushButton>("write").click();
        QCOMPARE(writtenText(driver), bypassed);
    }

    void aModelThatWritesNoTextSaysSo() {
        WindowDriver driver;
        driver.show(Sketch().input("x", "2").output("x"));
        driver.press(Qt::ALT | Qt::Key_3);
        ask(driver, "a");
        QTRY_COMPARE_WITH_TIMEOUT(driver.find<QPushButton>("write").text(), "Write", 60'000);
        TY_CONTAINS(driver.find<QLabel>("generateError").text().toStdString(),
                    "the model has no input of tokens");
    }
};

TY_SUITE("generate_panel", GeneratePanelTest);

} // namespace ty::test

#include "generate_panel_test.moc"
