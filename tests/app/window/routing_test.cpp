#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/canvas/wire_item.h"
#include "widgets/study/trade_off_plot.h"
#include "widgets/training/branch_table.h"

#include <QComboBox>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

namespace ty::test {

class RoutingTest : public QObject {
    Q_OBJECT

    static constexpr int patienceMs = 60'000;

    const ui::TrainingResults& training() { return driver_->window.training().store().training(); }
    void push(const QString& button) {
        driver_->click(driver_->centreOf(driver_->find<QAbstractButton>(button)));
    }
    std::string problems() { return Sketch{driver_->document().graph()}.problems(); }

    void train() {
        driver_->press(Qt::Key_F4);
        QTRY_VERIFY_WITH_TIMEOUT(!training().cards.empty() || !training().error.empty(), patienceMs);
        QCOMPARE(training().error, "");
        driver_->typeOver(driver_->find<QLineEdit>("Epochs"), "3");
        push("train");
        QTRY_VERIFY_WITH_TIMEOUT(!training().runs.empty() &&
                                     driver_->window.training().state() == ui::TrainingRun::State::Idle,
                                 patienceMs);
        QCOMPARE(training().error, "");
    }

    std::unique_ptr<WindowDriver> driver_;

private slots:
    void init() {
        driver_ = std::make_unique<WindowDriver>();
        Sketch sketch;
        sketch.input("x", "Nx1x28x28").add("flat", "Flatten", "x").add("hidden", "Gemm", "flat", "units=32");
        sketch.add("relu", "Relu", "hidden").add("dense", "Gemm", "relu", "units=10");
        driver_->show(sketch.add("scores", "Softmax", "dense").add("y", "Output", "scores"));
    }

    void cleanup() { driver_.reset(); }

    void anExitHeadIsOneDropAndItsThresholdComesFromTheCurve() {
        const Model original = driver_->document().model();
        driver_->dragFromPalette("Exit head", driver_->middleOfWireTo("hidden"));
        QCOMPARE(problems(), "");
        QCOMPARE(driver_->sourcesOf("exit1 merge"), "scores, exit1 leave:1");
        driver_->expectOneUndoStepFrom(original);
        train();
        QCOMPARE(training().runs[0].lossNames, (std::set<std::string>{"exit1 loss", "loss"}));
        QVERIFY(driver_->find<QWidget>("lossParts").isVisible());

        driver_->chooseFromMenuBar("Optimise");
        driver_->clickTab("Sweep");
        QCOMPARE(driver_->find<QComboBox>("sweptAxis").currentText(), "exit1/threshold.B");
        driver_->find<QLineEdit>("sweptBatch").setText("50");
        push("sweepOnSample");
        driver_->typeOver(driver_->find<QLineEdit>("sweptValues"), "0, 0.6, 1");
        const Sweep& sweep = driver_->window.live().store().studies().sweep;
        QTRY_COMPARE_WITH_TIMEOUT(sweep.points.size(), 3U, patienceMs);
        QCOMPARE(sweep.points[0].exitRate, 1.0);
        QCOMPARE(sweep.points[1].batch, 50);
        QCOMPARE(sweep.points[2].exitRate, 0.0);
        auto& curve = driver_->find<ui::TradeOffPlot>();
        driver_->click(driver_->centreOf(curve, QRect(curve.placeOf(1).toPoint(), QSize(1, 1))));
        push("applyPoint");
        QCOMPARE(text(driver_->document().graph().weights().at("exit1/threshold.B").tensor), "0.6");
    }

    void expertsTakeADenseLayersPlaceAndShowWhatEachGot() {
        const Tensor lastWeights = driver_->document().graph().weights().at("dense.weight").tensor;
        driver_->chooseFromContextMenu(driver_->bodyOf("hidden"), "Replace with…");
        driver_->chooseFromQuickList("Mixture of experts");
        driver_->setField("hidden", "hidden", "16");
        const Model before = driver_->document().model();
        driver_->setField("hidden", "experts", "6");
        QCOMPARE(problems(), "");
        QCOMPARE(driver_->node("hidden/route").outputCount(), 6);
        const Graph::Weights& weights = driver_->document().graph().weights();
        QVERIFY(weights.at("dense.weight").tensor == lastWeights);
        QVERIFY(weights.at("hidden/expert1/expand.B").tensor ==
                before.graph.weights().at("hidden/expert1/expand.B").tensor);
        driver_->document().history().undo();
        QVERIFY(driver_->document().model() == before);
        driver_->document().history().redo();
        driver_->setField("hidden", "k", "7");
        TY_CONTAINS(driver_->labelText("refusal"), "from 1 to 6");

        train();
        QVERIFY(driver_->find<QWidget>("loads").isVisible());
        const PortCounts loads = training().runs[0].steps[0].branches.at(driver_->id("hidden/route"));
        QCOMPARE(loads.size(), 6);
        QCOMPARE(loads.total(), 2 * 64);
        const std::vector<BranchClasses> branches = training().test.value_or(Evaluation()).classesByBranch;
        QCOMPARE(branches.size(), 6U);
        const auto busiest = std::ranges::max_element(branches, {}, [](const BranchClasses& branch) {
            return branch.classes.contains(1) ? branch.classes.at(1).count : 0;
        });
        auto& table = driver_->find<ui::BranchTable>();
        QTest::mouseClick(&table, Qt::LeftButton, {}, table.boxOf(1, busiest->port).center().toPoint());
        TY_CONTAINS(driver_->labelText("cardsTitle"), std::format("Trouser through port {}", busiest->port));
        QTRY_VERIFY(!training().cards.empty() &&
                    std::ranges::all_of(training().cards,
                                        [](const SampleCard& card) { return card.label == "Trouser"; }));
    }

    void anIndexGivesASwitchItsPortsAndWiresShowTheirShares() {
        Sketch sketch;
        sketch.input("x", "4x3").set("x", "samples=[[9, 0, 0], [0, 0, 9], [0, 0, 9], [0, 0, 9]]");
        driver_->show(sketch.add("best", "ArgMax", "x", "axis=1")
                          .add("gate", "Switch", "x")
                          .add("merge", "Merge", "gate:0, gate:1")
                          .output("merge"));
        driver_->wire("best", 0, "gate", 1);
        QCOMPARE(driver_->node("gate").outputCount(), 3);
        driver_->wire("gate", 2, "merge", 2);
        QCOMPARE(problems(), "");
        const auto shareInto = [&](int port) {
            return driver_->window.canvas()
                .canvas()
                .wireItem({driver_->id("merge"), port})
                .face()
                .sharePercent;
        };
        QTRY_COMPARE(shareInto(2), 75);
        QCOMPARE(shareInto(1), 0);
        QCOMPARE(shareInto(0), 25);
    }
};

TY_SUITE("routing", RoutingTest);

} // namespace ty::test

#include "routing_test.moc"
