#include "engine/io/model_file.h"
#include "engine/layout/grid.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/edits/setting_edits.h"
#include "widgets/training/confusion_plot.h"
#include "widgets/training/curve_plot.h"
#include "widgets/training/training_panel.h"

#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>
#include <QTreeWidget>
#include <csignal>

namespace ty::test {

class WindowTrainingTest : public QObject {
    Q_OBJECT

    using State = ui::TrainingRun::State;
    static constexpr int patienceMs = 60'000;

    ui::TrainingRun& training() { return driver_->window.training(); }
    void press(const QString& button) {
        driver_->click(driver_->centreOf(driver_->find<QPushButton>(button)));
    }
    void type(const QString& field, const QString& text) {
        driver_->typeOver(driver_->find<QLineEdit>(field), text);
    }

    std::unique_ptr<WindowDriver> driver_;
    Model original_;

private slots:
    void init() {
        driver_ = std::make_unique<WindowDriver>();
        driver_->show(Sketch()
                          .input("x", "Nx1x28x28")
                          .add("flat", "Flatten", "x")
                          .add("dense", "Gemm", "flat", "units=10")
                          .add("y", "Output", "dense"));
        original_ = driver_->document().model();
        driver_->press(Qt::Key_F4);
        QTRY_VERIFY_WITH_TIMEOUT(!training().store().training().cards.empty(), patienceMs);
    }

    void cleanup() { driver_.reset(); }

    void aRunEndsInOneUndoStepAndItsMistakesCanBeSeen() {
        TY_CONTAINS(driver_->labelText("cardsTitle"), "4,000 samples for training, 1,000 for testing");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(
            !training().store().training().runs.empty() && training().state() == State::Idle, patienceMs);
        QCOMPARE(training().store().training().runs[0].steps.size(), 5 * 63U);
        const Evaluation test = training().store().training().test.value_or(Evaluation());
        QCOMPARE_GT(test.accuracy.value_or(0), 0.7);

        auto& matrix = driver_->find<ui::ConfusionPlot>();
        driver_->click(driver_->centreOf(matrix, matrix.boxOf(6, 0).toRect()));
        const std::string place = std::format("sample {}", test.confusion.at({6, 0}).firstSamples[0]);
        QTRY_VERIFY(!training().store().training().cards.empty());
        QVERIFY(training().store().training().cards[0].place.ends_with(place));
        QCOMPARE(training().store().training().cards[0].label, "Shirt");
        TY_CONTAINS(driver_->labelText("cardsTitle"), "Shirt predicted as T-shirt/top");

        press("evaluate");
        QTRY_VERIFY_WITH_TIMEOUT(training().state() == State::Idle, patienceMs);
        QCOMPARE(training().store().training().test.value_or(Evaluation()).accuracy, test.accuracy);
        driver_->expectOneUndoStepFrom(original_);
    }

    void theHeadlineIsTheEpochsAndTrainingClearsTheMarkOfLostWeights() {
        ui::typeWeight(driver_->document(), "dense.bias", "7");
        driver_->setField("dense", "units", "12");
        QVERIFY(driver_->face("dense").hasLostWeights);
        type("Epochs", "1");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(
            !training().store().training().runs.empty() && training().state() == State::Idle, patienceMs);
        QVERIFY(!driver_->face("dense").hasLostWeights);
        double right = 0;
        for (const StepFigures& step : training().store().training().runs[0].steps)
            right += step.accuracy.value_or(0) * static_cast<double>(step.samples);
        QCOMPARE(static_cast<ui::CurvePlot&>(driver_->find<QWidget>("accuracy")).headline(),
                 QString("Accuracy %1%").arg(right / 40, 0, 'g', 3));
        driver_->document().history().undo();
        QVERIFY(driver_->face("dense").hasLostWeights);
    }

    void aTeacherBringsItsOwnRateAndIsKeptWithTheRun() {
        const Scratch folder;
        Sketch teacher;
        teacher.input("x", "Nx1x28x28").add("flat", "Flatten", "x").add("other", "Gemm", "flat", "units=10");
        saveModel(folder / "teacher.tyard", {teacher.add("y", "Output", "other").graph});
        type("Epochs", "2");
        type("Teacher", QString::fromStdString(folder / "teacher.tyard"));
        QVERIFY(!driver_->find<QLineEdit>("Rate").isEnabled());
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(
            !training().store().training().runs.empty() && training().state() == State::Idle, patienceMs);
        const std::vector<StepFigures>& steps = training().store().training().runs[0].steps;
        QCOMPARE_LT(steps.back().loss, steps.front().loss / 4);
        QCOMPARE(RunStore(training().order().store).readAll().back().teacher,
                 realPath(folder / "teacher.tyard"));
        driver_->expectOneUndoStepFrom(original_);
        driver_->find<QLineEdit>("Teacher").clear();
        QVERIFY(driver_->find<QLineEdit>("Rate").isEnabled());
    }

    void normalisingPutsItsNodesBetweenTheInputAndItsReaders() {
        driver_->click(driver_->centreOf(driver_->find<QToolButton>("normalise")));
        QTRY_VERIFY_WITH_TIMEOUT(driver_->document().graph().findNode("x_scaled"), patienceMs);
        ui::Document& document = driver_->document();
        Position above = document.positionOf(driver_->id("x"));
        for (const char* name : {"x_centred", "x_scaled", "flat"}) {
            above.y += rowPitch;
            QVERIFY2(document.positionOf(driver_->id(name)) == above, name);
        }
    }

    void weightsInDoubtAreSettledInTheListAndThoseWithoutGradientAreMarked() {
        driver_->show({importText(R"(g (float[N,784] x) => (float[N,10] y, float[N,1] spare)
            <float[1,10] w = {1,2,3,4,5,6,7,8,9,10}, float[10] scale = {2,2,2,2,2,2,2,2,2,3}, float[1,1] v = {2}, int64[1] axes = {1}> {
            mean = ReduceMean(x, axes)  h = Gemm(mean, w)  y = Mul(h, scale)  [aside] spare = Gemm(mean, v) })")});
        type("Epochs", "1");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(!training().store().training().error.empty(), patienceMs);
        TY_CONTAINS(training().store().training().error, "scale: the file does not say");
        driver_->clickTab("Weights (1 to settle)");
        const auto& list = driver_->find<QTreeWidget>("weightList");
        QCOMPARE(list.topLevelItem(0)->text(0) + " " + list.topLevelItem(0)->text(2), "scale in doubt");
        driver_->click(driver_->centreOf(driver_->find<QToolButton>("freezeDoubted")));
        QCOMPARE(list.topLevelItem(0)->text(2), "frozen");
        driver_->clickTab("Training");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(
            !training().store().training().runs.empty() && training().state() == State::Idle, patienceMs);
        QCOMPARE(driver_->face("aside").tag, "no gradient");
    }

    void aRunLocksTheGraphAndCanBePausedAndStopped() {
        type("Epochs", "1000000");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(training().store().training().gradientSizes.contains(driver_->id("dense")),
                                 patienceMs);
        QVERIFY(driver_->face("dense").tag.startsWith("∇"));
        QVERIFY(!driver_->window.live().isRunning());
        press("train");
        QCOMPARE(training().state(), State::Paused);
        driver_->click(driver_->bodyOf("flat"));
        driver_->press(Qt::Key_Delete);
        TY_CONTAINS(driver_->notice(), "locked");
        driver_->drag(driver_->inputOf("dense"), driver_->onCanvas(20, 20));
        const Scratch scratch;
        driver_->dropFiles({scratch.write("classes.txt", "a\nb\n")}, driver_->bodyOf("x"));
        QTest::qWait(200);
        QVERIFY(driver_->document().model() == original_);
        press("stopTraining");
        QTRY_COMPARE_WITH_TIMEOUT(training().state(), State::Idle, patienceMs);
        QVERIFY(driver_->face("dense").tag.isEmpty() && driver_->window.live().isRunning());
        driver_->expectOneUndoStepFrom(original_);
    }

    void aKilledTrainerLeavesTheLastWholeEpochAndAWorkingWindow() {
        type("Epochs", "1000000");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(training().store().training().test.has_value(), patienceMs);
        const auto worker = static_cast<pid_t>(training().workerProcessId());
        QVERIFY(worker > 0);
        ::kill(worker, SIGKILL);
        QTRY_COMPARE_WITH_TIMEOUT(training().state(), State::Idle, patienceMs);
        TY_CONTAINS(training().store().training().error,
                    "stopped (killed). The weights of the last whole epoch are kept.");
        QTRY_VERIFY_WITH_TIMEOUT(driver_->results().profile.latency.count > 0, patienceMs);
        driver_->expectOneUndoStepFrom(original_);
    }

    void theProfileAndTheTensorsFollowARun() {
        type("Epochs", "1000000");
        press("train");
        driver_->click(driver_->centreOf(driver_->find<QToolButton>("toProfile")));
        const auto timedPhases = [&] {
            std::set<std::string_view> phases;
            for (const StepProfile& step : driver_->results().profile.steps) {
                if (step.time.count > 0)
                    phases.insert(step.info.phaseName());
            }
            return phases.size();
        };
        QTRY_COMPARE_WITH_TIMEOUT(timedPhases(), 3U, patienceMs);
        TY_CONTAINS(driver_->labelText("state"), "Training");

        driver_->click(driver_->bodyOf("dense"));
        driver_->clickTab("Weights");
        const auto largest = [&] {
            const std::vector<WatchResult> watchResults = driver_->capture().watchResults;
            return watchResults.empty() ? 0 : watchResults[0].digest.value_or(TensorDigest()).statistics.max;
        };
        QTRY_VERIFY_WITH_TIMEOUT(largest() > 0, patienceMs);
        const double before = largest();
        QTRY_VERIFY_WITH_TIMEOUT(largest() != before, patienceMs);

        training().setPaused(true);
        std::optional<Tensor> fetched;

        driver_->window.live().tensorRequests().fetch({{Binding{"dense.weight"}}},
                                                      [&](const auto& tensors) { fetched = tensors.at(0); });
        QTRY_VERIFY_WITH_TIMEOUT(fetched.has_value(), patienceMs);
        training().stop();
        QTRY_COMPARE_WITH_TIMEOUT(training().state(), State::Idle, patienceMs);
        QVERIFY(fetched == driver_->document().graph().weights().at("dense.weight").tensor);
        QTRY_COMPARE_WITH_TIMEOUT(timedPhases(), 1U, patienceMs);
    }

    void normalisingAndResettingAreEditsOfTheirOwn() {
        driver_->click(driver_->centreOf(driver_->find<QToolButton>("normalise")));
        QTRY_VERIFY_WITH_TIMEOUT(driver_->document().graph().findNode("x_scaled"), patienceMs);
        QCOMPARE(driver_->sourcesOf("flat"), "x_scaled");
        QCOMPARE_LT(std::abs(driver_->document().graph().weights().at("x_centred.B").tensor.at(0) - 0.286),
                    0.01);
        driver_->expectOneUndoStepFrom(original_);

        type("Epochs", "1");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(
            !training().store().training().runs.empty() && training().state() == State::Idle, patienceMs);
        const Model trained = driver_->document().model();
        const auto weightsOf = [](const Graph& graph) { return graph.weights().at("dense.weight").tensor; };
        QVERIFY(weightsOf(trained.graph) != weightsOf(original_.graph));
        driver_->click(driver_->centreOf(driver_->find<QToolButton>("reseed")));
        QVERIFY(weightsOf(driver_->document().graph()) == weightsOf(original_.graph));
        driver_->press(Qt::CTRL | Qt::Key_Z);
        QVERIFY(driver_->document().model() == trained);
    }

    void theRateChangesWhileItRuns() {
        type("Epochs", "1000000");
        type("Rate", "0");
        press("train");
        const auto accuracy = [&] {
            return training().store().training().test.value_or(Evaluation()).accuracy.value_or(-1);
        };
        QTRY_VERIFY_WITH_TIMEOUT(accuracy() >= 0, patienceMs);
        QCOMPARE_LT(accuracy(), 0.4);
        type("Rate", "0.002");
        QTRY_VERIFY_WITH_TIMEOUT(accuracy() > 0.7, patienceMs);
    }

    void whatIsWrongIsSaidAndChangesNothing() {
        type("Batch", "0");
        press("train");
        TY_CONTAINS(driver_->labelText("trainingError"), "Batch must be a whole number from 1 on");
        type("Batch", "64");
        driver_->click(driver_->bodyOf("dense"));
        driver_->chooseFromMenuBar("Freeze or unfreeze");
        QCOMPARE(driver_->face("dense").tag, "frozen");
        press("train");
        QTRY_VERIFY_WITH_TIMEOUT(
            training().store().training().error.find("no weight that could be trained") != std::string::npos,
            patienceMs);
        driver_->expectOneUndoStepFrom(original_);
    }
};

TY_SUITE("window_training", WindowTrainingTest);

} // namespace ty::test

#include "window_training_test.moc"
