#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/made_up_profile.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"
#include "widgets/profile/history_chart.h"
#include "widgets/profile/memory_chart.h"
#include "widgets/profile/roofline_chart.h"

#include <QSignalSpy>
#include <QTableView>
#include <QToolButton>

namespace ty::test {

class ProfileViewsTest : public QObject {
    Q_OBJECT

    static std::string spokenBy(WindowDriver& driver, const QString& objectName) {
        return driver.find<QWidget>(objectName).accessibleDescription().toStdString();
    }

    /// The peak is at "wide", which reads 1 kB and writes 4.
    static Sketch wideThenNarrow() {
        Sketch sketch;
        sketch.input("x", "1x250").add("wide", "Concat", "x, x, x, x", "axis=1");
        return sketch.add("narrow", "Gemm", "wide", "units=10")
            .add("scores", "Softmax", "narrow")
            .output("scores");
    }

private slots:
    void compilingAndWarmUpStandApartFromTheMedian() {
        WindowDriver driver;
        driver.show(wideThenNarrow());
        QTRY_VERIFY(driver.results().profile.latency.count > 0);
        const std::string headline = spokenBy(driver, "headline");
        TY_CONTAINS(headline.substr(0, headline.find(',')), "s median run");
        TY_CONTAINS(headline, "s compile, ");
        TY_CONTAINS(headline, "s warm-up");
        QVERIFY(!driver.window.findChild<QWidget*>("paths")->isVisible());
    }

    void withBranchesTheMeanLeadsAndEachPathHasItsLatency() {
        WindowDriver driver;
        driver.document().replace(loadModel(examplePath(), builtinOperators()));
        QTRY_COMPARE(driver.results().profile.routes.size(), 2U);
        const std::string headline = spokenBy(driver, "headline");
        TY_CONTAINS(headline.substr(0, headline.find(',')), "mean of all paths");
        QCoreApplication::processEvents();
        const auto& paths = driver.find<QTableView>("paths");
        QCOMPARE(paths.model()->rowCount(), 2);
        QCOMPARE(paths.model()->index(1, 0).data().toString().toStdString(),
                 driver.results().profile.routes[1].title);
        driver.click(driver.centreOf(*paths.viewport(), paths.visualRect(paths.model()->index(1, 0))));
        QVERIFY(driver.document().selection().nodes.contains(driver.id("gate")));
    }

    void theHistoryNamesAnEditWithTheChangeThatItMade() {
        std::deque<Moment> moments;
        for (const double medianNs : {1000, 90'000, 1000, 1000, 750, 750, 760})
            moments.push_back(
                {.serial = 40 + std::ssize(moments), .latency = {.count = 5, .medianNs = medianNs}});
        moments[4].edit = "set filters";
        ui::HistoryChart chart;
        chart.resize(400, 45);
        chart.setMoments(moments);
        QVERIFY(!chart.readingAt(chart.placeOf(3)).contains("set filters"));
        TY_CONTAINS(chart.readingAt(chart.placeOf(6)).toStdString(), "Median 760 ns of 5 runs");
        TY_CONTAINS(chart.readingAt(chart.placeOf(4)).toStdString(),
                    "After “set filters”: 1.00 µs to 750 ns, −25%");
        QCOMPARE_GT(chart.placeOf(4).y() - chart.placeOf(3).y(), 4); // The stall does not flatten the step.

        const QSignalSpy chosen(&chart, &ui::HistoryChart::momentChosen);
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.placeOf(2).toPoint());
        QTest::keyClick(&chart, Qt::Key_Right);
        QCOMPARE(chosen, (QList<QVariantList>{{42}, {43}}));
    }

    void theRooflinePlacesEveryStepThatRan() {
        MadeUpProfile made;
        for (const auto& [flops, bytes] : {std::pair(80'000, 100), {1000, 8000}, {0, 5000}, {1000, 1000}}) {
            StepInfo& step = made.add("any", std::to_string(flops)).info;
            step.flops = flops;
            step.bytes = bytes;
        }
        Profile profile = made.profile();
        profile.steps[3].time = {};
        ui::RooflineChart chart(profile);
        chart.resize(500, 300);
        chart.place(Ceilings{100e9, {{"memory", 10e9}}}, true);
        const auto placeOf = [&](std::size_t step) { return chart.placeOf(step).value_or(QPointF()); };
        QVERIFY(placeOf(0).x() > placeOf(1).x() && placeOf(0).y() < placeOf(1).y());
        QVERIFY(placeOf(2).y() > placeOf(1).y() && chart.rect().contains(placeOf(2).toPoint()));
        QVERIFY(!chart.placeOf(3));
        TY_CONTAINS(chart.readingAt(placeOf(0)).toStdString(), "Bound by compute: 80%");
        TY_CONTAINS(chart.readingAt(placeOf(2)).toStdString(), "Bound by memory: 50%");
    }

    void aMarkOnTheRooflineSelectsItsNode() {
        WindowDriver driver;
        driver.show(wideThenNarrow());
        driver.clickTab("Roofline");
        const auto& chart = driver.find<ui::RooflineChart>("roofline");
        QTRY_VERIFY_WITH_TIMEOUT(chart.placeOf(1).has_value(), 30'000);
        driver.window.live().setRunning(false);
        QCoreApplication::processEvents();
        const std::vector<StepProfile>& steps = driver.results().profile.steps;
        const auto narrow =
            std::ranges::max_element(steps, {}, [](const StepProfile& step) { return step.info.flops; });
        driver.click(
            chart.mapTo(&driver.window, chart.placeOf(narrow - steps.begin()).value_or(QPointF()).toPoint()));
        QCOMPARE(driver.document().selection().soleNode(), std::optional(driver.id("narrow")));
        QVERIFY(spokenBy(driver, "stepCard").starts_with("narrow\n"));
        TY_CONTAINS(spokenBy(driver, "stepCard"), "Bound by ");
    }

    void memoryListsWhatIsAliveAtThePeakOrAtAClickedStep() {
        WindowDriver driver;
        driver.clickTab("Memory");
        driver.show(wideThenNarrow());
        QTRY_VERIFY(spokenBy(driver, "memoryFigures").starts_with("5.00 kB alive at the peak"));
        QCoreApplication::processEvents();
        QCOMPARE(driver.labelText("aliveCaption"), "5.00 kB alive at the peak, during wide");
        const auto& table = driver.find<QTableView>("alive");
        const QAbstractItemModel& alive = *table.model();
        QCOMPARE(alive.rowCount(), 2);
        QCOMPARE(alive.index(0, 1).data(), "f32 1×1000");
        driver.click(driver.centreOf(*table.viewport(), table.visualRect(alive.index(1, 0))));
        QCOMPARE(driver.document().selection().soleNode(), std::optional(driver.id("x")));

        const auto& chart = driver.find<ui::MemoryChart>("liveBytes");
        driver.click(driver.centreOf(chart, chart.columnOf(3).toRect()));
        QCOMPARE(driver.labelText("aliveCaption"), "80 B alive during scores");
        QCOMPARE(driver.document().selection().soleNode(), std::optional(driver.id("scores")));
        driver.click(driver.centreOf(driver.find<QToolButton>("toPeak")));
        QCOMPARE(alive.index(0, 0).data(), "wide");
    }
};

TY_SUITE("profile_views", ProfileViewsTest);

} // namespace ty::test

#include "profile_views_test.moc"
