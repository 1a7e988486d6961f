#include "tests/support/made_up_profile.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/profile/history_chart.h"
#include "widgets/profile/timeline_strip.h"

#include <QApplication>
#include <QToolButton>
#include <QWheelEvent>

namespace ty::test {

class TimelineTest : public QObject {
    Q_OBJECT

    /// A run of a, b and c, 1,000 pixels long at 10 ns a pixel, of which the last 100 are outside its steps.
    struct Strip {
        Strip() {
            made.add("any", "a", 1000);
            made.add("any", "b", 500);
            made.add("any", "c", 4000);
            auto steps = std::make_shared<std::vector<StepInfo>>();
            std::ranges::transform(made.profile().steps, std::back_inserter(*steps), &StepProfile::info);
            view.setRun({10'000, 0, {{{0, 2000}, {1, 3000, 6}, {2, 4000}}}}, steps);
            view.resize(1001, 60);
            view.show();
            connect(&view, &ui::TimelineStrip::nodeChosen,
                    [this](NodeId id) { chosen = static_cast<int>(id) - 1; });
        }

        void turnWheel(double x, int notches) {
            QWheelEvent event({x, 30}, {}, {}, {0, 120 * notches}, {}, {}, Qt::NoScrollPhase, false);
            QApplication::sendEvent(&view, &event);
        }

        MadeUpProfile made;
        int chosen = -1;
        ui::TimelineStrip view{[this](std::int64_t step) {
            return ui::TimelineStrip::Context{Qt::gray, step == chosen, made.profile().steps.at(step).time};
        }};
    };

    static Sketch softmaxOfMany() { return Sketch().input("x", "64x1024").add("scores", "Softmax", "x"); }

    static QPoint placeOfLongestStep(WindowDriver& driver, const TimedRun& run) {
        const auto& strip = driver.find<ui::TimelineStrip>("timeline");
        const auto longest = std::ranges::max_element(run.trace.steps, {}, &StepTime::durationNs);
        return driver.centreOf(strip, strip.boxOf(longest - run.trace.steps.begin()).toRect());
    }

private slots:
    void ticksAreRoundAndTellEachOtherApart() {
        QCOMPARE((ui::PlotAxis{0, 10, 0, 500}.ticks(90)), (std::vector<double>{0, 2, 4, 6, 8, 10}));
        QCOMPARE((ui::PlotAxis{1, 1e4, 100, 0, true}.ticks(30)), (std::vector<double>{1, 100, 1e4}));
        QVERIFY((ui::PlotAxis{5, 5, 0, 100}.ticks(30).empty()));
        QCOMPARE(ui::formatTick(12'345'600 / 1e9, "s"), "12.3456 ms");
        QCOMPARE(ui::formatTick(1000 / 1e9, "s"), "1 µs");
    }

    void tinyStepsMergeUntilTheyHaveRoom() {
        TimedRun run{.latencyNs = 200'000};
        run.trace.steps.assign(10'000, {0, 10});
        run.trace.steps[5000].durationNs = 100'010;
        const ui::RunSpans spans(run, 1);
        const std::vector<ui::RunSpans::Span> far = spans.spansOn({0, 200'000, 0, 600});
        QCOMPARE_LE(far.size(), 103U);
        std::size_t covered = 0;
        for (const ui::RunSpans::Span& span : far) {
            QCOMPARE(std::exchange(covered, span.end), span.first);
            QVERIFY(span.longest != 5000 || !span.isMerged());
        }
        QCOMPARE(covered, 10'000U);
        const std::vector<ui::RunSpans::Span> near = spans.spansOn({1005, 1095, 0, 600});
        QCOMPARE(near.size(), 10U);
        QCOMPARE(near.front().first, 100U);
    }

    void hoverSetsThisRunAgainstTheMedian() {
        const Strip strip;
        TY_CONTAINS(strip.view.readingAt({100, 30}).toStdString(),
                    "a\n2.00 µs in this run\n2.00 times the 1.00 µs");
        TY_CONTAINS(strip.view.readingAt({300, 30}).toStdString(),
                    "for 6 calls added up\n1.00 times the 3.00 µs");
        TY_CONTAINS(strip.view.readingAt({950, 30}).toStdString(), "1.00 µs outside the steps");
    }

    void theWheelZoomsAboutThePointerAndADragPans() {
        Strip strip;
        strip.turnWheel(200, 3);
        QCOMPARE(qRound(strip.view.boxOf(1).left()), 200);
        QCOMPARE_GT(strip.view.boxOf(1).width(), 600);
        QTest::mousePress(&strip.view, Qt::LeftButton, {}, {500, 30});
        QTest::mouseMove(&strip.view, {350, 30});
        QTest::mouseRelease(&strip.view, Qt::LeftButton, {}, {350, 30});
        QCOMPARE(qRound(strip.view.boxOf(1).left()), 50);
        QCOMPARE(strip.chosen, -1);
        QTest::mouseDClick(&strip.view, Qt::LeftButton, {}, {500, 30});
        QCOMPARE(qRound(strip.view.boxOf(1).width()), 300);
        strip.turnWheel(200, -3);
        QVERIFY(!strip.view.isZoomed());
    }

    void keysWalkTheStepsAndKeepThemInView() {
        Strip strip;
        strip.turnWheel(0, 8);
        for (const int step : {0, 1, 2, 2}) {
            QTest::keyClick(&strip.view, Qt::Key_Right);
            QCOMPARE(strip.chosen, step);
            QVERIFY(strip.view.boxOf(step).intersects(strip.view.rect()));
        }
        QTest::keyClick(&strip.view, Qt::Key_Home);
        QVERIFY(!strip.view.isZoomed());
        QTest::keyClick(&strip.view, Qt::Key_Plus);
        QVERIFY(strip.view.isZoomed());
    }

    void itShowsTheLatestOrTheSlowestRunAndAClickSelects() {
        WindowDriver driver;
        driver.show(softmaxOfMany());
        QTRY_VERIFY(driver.results().profile.timedLatency.count > 10);
        driver.window.live().setRunning(false);
        const Profile& profile = driver.results().profile;
        const auto& strip = driver.find<ui::TimelineStrip>("timeline");
        const auto latencyOf = [](const std::optional<TimedRun>& run) {
            return static_cast<double>(run.value_or(TimedRun()).latencyNs);
        };
        QTRY_COMPARE(strip.axis().high, latencyOf(profile.latestRun));
        driver.click(driver.centreOf(driver.find<QToolButton>("slowestRun")));
        QTRY_COMPARE(strip.axis().high, latencyOf(profile.slowestRun));

        const TimedRun slowest = profile.slowestRun.value_or(TimedRun());
        driver.click(placeOfLongestStep(driver, slowest));
        const std::int64_t longest = std::ranges::max(slowest.trace.steps, {}, &StepTime::durationNs).step;
        QCOMPARE(driver.document().selection().soleNode(),
                 std::optional(profile.steps.at(longest).info.nodes.front()));
    }

    void aPickedRunOutlastsItsNodes() {
        WindowDriver driver;
        driver.show(softmaxOfMany().input("other", "4").add("relu", "Relu", "other"));
        const std::deque<Moment>& moments = driver.window.live().store().history().moments();
        QTRY_VERIFY(!moments.empty());
        const TimedRun picked = moments.front().typicalRun;
        const auto& history = driver.find<ui::HistoryChart>("history");
        driver.click(history.mapTo(&driver.window, history.placeOf(0).toPoint()));
        QVERIFY(driver.find<QToolButton>("pickedRun").isChecked());

        driver.document().edit(
            "remove", [&](Model& model) { model.graph.remove({driver.id("x"), driver.id("scores")}); });
        QTRY_VERIFY(driver.labelText("runCaption").ends_with("before “remove”"));
        const auto& strip = driver.find<ui::TimelineStrip>("timeline");
        QCOMPARE(strip.axis().high, static_cast<double>(picked.latencyNs));
        const QPoint gone = placeOfLongestStep(driver, picked);
        TY_CONTAINS(strip.readingAt(strip.mapFrom(&driver.window, gone)).toStdString(),
                    "has no median for it");
        driver.click(gone);
        QVERIFY(driver.document().selection().isEmpty());

        driver.show(softmaxOfMany());
        QVERIFY(driver.find<QToolButton>("latestRun").isChecked());
    }
};

TY_SUITE("timeline", TimelineTest);

} // namespace ty::test

#include "timeline_test.moc"
