#include "engine/io/model_file.h"
#include "engine/media/sound.h"
#include "engine/ops/builtin.h"
#include "engine/text/tokenizer.h"
#include "tests/support/made_up_data.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/samples/live_strip.h"
#include "widgets/tensors/photo_page.h"
#include "widgets/tensors/sound_page.h"
#include "widgets/training/confusion_plot.h"
#include "widgets/training/regression_plot.h"

#include <QComboBox>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTableView>
#include <QToolButton>

namespace ty::test {

class SamplesTest : public QObject {
    Q_OBJECT

    static constexpr int patienceMs = 60'000;

    template <class Button = QToolButton>
    static void push(WindowDriver& driver, const QString& name) {
        driver.click(driver.centreOf(driver.find<Button>(name)));
    }

    static void filterBy(WindowDriver& driver, const QString& title) {
        auto& filters = driver.find<QComboBox>("sampleFilter");
        const int index = filters.findText(title, Qt::MatchStartsWith);
        QVERIFY(index >= 0);
        emit filters.activated(index);
    }

    static void startOnTheSample(WindowDriver& driver) {
        driver.window.files().openExample();
        driver.chooseFromMenuBar("Data ▸ Use the Fashion-MNIST sample");
        QTRY_VERIFY_WITH_TIMEOUT(driver.window.live().samples().outcomeOf(999), patienceMs);
    }

    static void train(WindowDriver& driver) {
        const ui::TrainingRun& training = driver.window.training();
        driver.press(Qt::Key_F4);
        QTRY_VERIFY_WITH_TIMEOUT(!training.store().training().cards.empty(), patienceMs);
        driver.typeOver(driver.find<QLineEdit>("Epochs"), "30");
        driver.typeOver(driver.find<QLineEdit>("Rate"), "0.02");
        push<QPushButton>(driver, "train");
        QTRY_VERIFY_WITH_TIMEOUT(!training.store().training().runs.empty() &&
                                     training.state() == ui::TrainingRun::State::Idle,
                                 patienceMs);
    }

    /// Accepts the next importer, and keeps its summary.
    static void willImport(WindowDriver& driver, QString& summary) {
        driver.whenShown([&summary](QWidget* shown) {
            auto* use = shown->findChild<QPushButton*>("useTable");
            if (!use || !qobject_cast<QDialog*>(shown))
                return false;
            summary = shown->findChild<QLabel*>("tableSummary")->text();
            use->click();
            return true;
        });
    }

private slots:
    void theStripFiltersStepsAndPins() {
        WindowDriver driver;
        startOnTheSample(driver);
        ui::LiveRun& live = driver.window.live();
        const ui::SampleList& samples = live.samples();
        filterBy(driver, "Mistakes");
        const std::vector<std::int64_t> mistakes = samples.order();
        QVERIFY(mistakes.size() > 30 && mistakes.size() < 200);
        QCOMPARE_NE(samples.outcomeOf(mistakes[0])->answer, samples.outcomeOf(mistakes[0])->label);
        auto& strip = dynamic_cast<ui::LiveStrip&>(driver.find<QWidget>("liveSamples"));
        driver.click(driver.centreOf(strip, strip.boxOf(2)));
        driver.press(Qt::Key_Right);
        QTRY_COMPARE(driver.capture().request.sample, mistakes[3]);
        QTRY_VERIFY(samples.cardOf(mistakes[3]) && samples.cardOf(mistakes[3])->picture);
        push(driver, "pinSample");
        filterBy(driver, "Pinned");
        QCOMPARE(samples.order(), std::vector{mistakes[3]});

        filterBy(driver, "Class Bag");
        QCOMPARE(samples.outcomeOf(samples.order().at(0))->label, "Bag");
        filterBy(driver, "Slowest");
        QCOMPARE_GE(samples.outcomeOf(samples.order().front())->latencyNs,
                    samples.outcomeOf(samples.order().back())->latencyNs);
        filterBy(driver, "gate → true");
        const std::size_t leaving = samples.order().size();
        filterBy(driver, "gate → false");
        QCOMPARE(leaving + samples.order().size(), 1'000U);
        const std::int64_t held = live.shownSample();
        push(driver, "playSamples");
        QTRY_VERIFY(live.shownSample() != held);
        QVERIFY(std::ranges::count(samples.order(), live.shownSample()) == 1);
    }

    void aCellOfTheConfusionMatrixAndAFlippedSampleRunOnTheCanvas() {
        WindowDriver driver;
        startOnTheSample(driver);
        const ui::ResultStore& store = driver.window.live().store();
        driver.press(Qt::Key_F4);
        QTRY_VERIFY_WITH_TIMEOUT(!store.training().cards.empty(), patienceMs);
        push<QPushButton>(driver, "evaluate");
        QTRY_VERIFY_WITH_TIMEOUT(store.training().test && !driver.document().isLocked(), patienceMs);
        auto& matrix = driver.find<ui::ConfusionPlot>();
        driver.click(driver.centreOf(matrix, matrix.boxOf(6, 0).toRect()));
        const std::int64_t first =
            store.training().test.value_or(Evaluation()).confusion.at({6, 0}).firstSamples[0];
        QTRY_COMPARE(driver.capture().sampleFacts.name, std::to_string(first));
        QTRY_VERIFY(driver.window.live().samples().outcomeOf(0));
        QCOMPARE(driver.window.live().samples().outcomeOf(0)->answer, "T-shirt/top");

        driver.press(Qt::Key_F3);
        driver.clickTab("Quantise");
        push<QPushButton>(driver, "startQuantising");
        QTRY_VERIFY_WITH_TIMEOUT(store.studies().quantisation, patienceMs);
        const Flip flip = store.studies()
                              .quantisation.value_or(QuantiseResult())
                              .quantised.report.outputs.at(0)
                              .agreement.flips.at(0);
        driver.find<QTableView>("flippedSamples").selectRow(0);
        QTRY_COMPARE(driver.capture().sampleFacts.name, std::to_string(flip.index));
        push(driver, "allSamples");
        QTRY_COMPARE(driver.window.live().samples().count(), 1'000);
    }

    void aDroppedSpreadsheetSizesTheModelAndTrains() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(untrainedRegressor());
        QString summary;
        willImport(driver, summary);
        driver.dropFiles({scratch.write("houses.csv", housesCsv(400))}, driver.onCanvas(30, 30));
        QTRY_COMPARE_WITH_TIMEOUT(formatAttribute(driver.node("x").attributes.at("shape")), "N×5",
                                  patienceMs);
        TY_CONTAINS(summary.toStdString(), "must take 5 features");
        train(driver);
        const Evaluation test = driver.window.live().store().training().test.value_or(Evaluation());
        QCOMPARE_GT(test.r2.value_or(0), 0.95);

        const Prediction dearest = std::ranges::max(test.predictions, {}, &Prediction::actual);
        auto& plot = driver.find<ui::RegressionPlot>("predictions");
        driver.click(plot.mapTo(&driver.window, plot.dotOf(dearest).toPoint()));
        QTRY_COMPARE(driver.capture().sampleFacts.name, std::to_string(dearest.sample));
        TY_CONTAINS(driver.capture().answers.at(0).summary,
                    std::format("price {}", static_cast<int>(dearest.predicted / 1e3)));

        driver.willChooseFile(scratch / "houses.tyard");
        QVERIFY(driver.window.files().saveAs());
        std::filesystem::remove(scratch / "houses.csv");
        QVERIFY(driver.window.files().open((scratch / "houses.tyard").c_str()));
        QTRY_VERIFY(driver.notice().find("houses.csv, is not there") != std::string::npos);
        QTRY_VERIFY(driver.results().profile.latency.count > 0);
    }

    void aTypedSentenceTakesOverFromTheData() {
        const Scratch scratch;
        WindowDriver driver;
        driver.show(untrainedSentenceClassifier());
        QString summary;
        willImport(driver, summary);
        driver.dropFiles({scratch.write("reviews.csv", reviewsCsv(300))}, driver.onCanvas(30, 30));
        QTRY_VERIFY_WITH_TIMEOUT(driver.node("x").attributes.contains("tokenizer"), patienceMs);
        train(driver);
        const Model before = driver.document().model();
        driver.typeOver(driver.find<QLineEdit>("typedText"), "That film, on day 9, was awful.");
        QTRY_VERIFY(driver.face("y").caption.startsWith("Output · sad") &&
                    driver.capture().sampleFacts.name.empty());
        QCOMPARE(driver.capture().tokens.at(8), "awful");
        driver.press(Qt::Key_F4);
        driver.document().select({{driver.id("vectors")}});
        QTRY_COMPARE(driver.find<ui::TensorPage>().facts().tokenAxes, std::set{1});
        driver.window.canvas().setFocus();
        driver.press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(driver.document().model() == before);
    }

    void aModelAndAPhotoAreDroppedTogether() {
        const Scratch scratch;
        const Path model = scratch.write(
            "model.onnx",
            onnxFromText(R"(g (float[1,3,H,W] pixel_values) => (float[1,1,2] logits, float[1,1,4] pred_boxes)
            <float[1,1,2] scores = {9, 0}, float[1,1,4] box = {0.5, 0.5, 0.5, 0.5}> {
            mean = ReduceMean<keepdims=0>(pixel_values)  logits = Add(scores, mean)  pred_boxes = Identity(box) })"));
        scratch.write("config.json",
                      R"({"architectures": ["DetrForObjectDetection"], "id2label": {"0": "cat"}})");
        scratch.write(
            "preprocessor_config.json",
            R"({"image_processor_type": "DetrImageProcessor", "do_normalize": false, "size": {"shortest_edge": 20}})");
        QImage photo(80, 40, QImage::Format_RGB32);
        photo.fill(Qt::blue);
        QVERIFY(photo.save((scratch / "photo.png").c_str()));
        WindowDriver driver;
        driver.dropFiles({model, scratch / "photo.png"}, driver.onCanvas(30, 30));
        QTRY_COMPARE(driver.capture().photo.value_or(Tensor()).extents(), (Extents{20, 40, 3}));
        QCOMPARE(driver.face("logits").caption, "Output · 1 box");
        QTRY_VERIFY(dynamic_cast<ui::PhotoPage*>(&driver.find<ui::TensorPage>()));
        auto& page = driver.find<ui::TensorPage>();
        QTRY_COMPARE(page.grab().toImage().pixelColor(page.rect().center()), QColor(Qt::blue));
    }

    void soundIsShownAndSaved() {
        const Scratch scratch;
        const std::vector<float> samples(800, 0.25F);
        WindowDriver driver;
        driver.show(Sketch()
                        .input("x", "NxT")
                        .set("x", "sample_rate=8000")
                        .add("y", "Output", "x", "presents=sound; sample_rate=8000"));
        driver.dropFiles({scratch.write("in.wav", encodeWav(samples, 8'000))}, driver.onCanvas(30, 30));
        QTRY_COMPARE(driver.face("y").caption, "Output · 0.10 s of sound");
        QTRY_VERIFY(dynamic_cast<ui::SoundPage*>(&driver.find<ui::TensorPage>()));
        QVERIFY(driver.find<QToolButton>("playSound").isEnabled());
        driver.willChooseFile(scratch / "out.wav");
        push(driver, "saveTensor");
        QTRY_VERIFY(std::filesystem::exists(scratch / "out.wav"));
        QCOMPARE(decodeSound(readFile(scratch / "out.wav"), 8'000), samples);
    }
};

TY_SUITE("samples", SamplesTest);

} // namespace ty::test

#include "samples_test.moc"
