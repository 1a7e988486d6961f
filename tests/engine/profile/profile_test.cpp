#include "engine/inspect/tensor_digest.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/profile/history.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class ProfileTest : public QObject {
    Q_OBJECT

private slots:
    void percentilesFollowTheLatestValuesAndTotalsAll() {
        Series series(5);
        for (const std::int64_t durationNs : {1000, 1000, 50, 10, 40, 20, 30})
            series.add(durationNs);
        const Summary summary = series.summary();
        QCOMPARE(std::tuple(summary.count, summary.totalNs), std::tuple(7, 2150.0));
        QCOMPARE(summary.medianNs, 30.0);
        QCOMPARE(summary.p10Ns, 14.0);
        QCOMPARE(summary.p90Ns, 46.0);
    }

    void warnsWhenStallsOutweighTheWork() {
        Samples samples{.timedRuns = {{}}};
        samples.timedRuns[0].trace.steps.assign(99, {0, 10});
        Recorder recorder(1000);
        recorder.add(samples);
        QCOMPARE(recorder.profile({StepInfo()}).caveat(), "");
        samples.timedRuns[0].trace.steps = {{0, 1010}};
        recorder.add(samples);
        TY_CONTAINS(recorder.profile({StepInfo()}).caveat(), "Stalls took 50% of the time");
    }

    void countsEveryRunStepAndBranch() {
        const Graph graph = loadModel(examplePath(), builtinOperators()).graph;
        const Profile profile = profileOf(Session(graph, {}), 200).profile;
        QCOMPARE(profile.latency.count, 200);
        QCOMPARE(profile.timedLatency.count, 200);
        const PortCounts& gate = profile.branches.at(graph.findNode("gate")->id);
        const auto [deep, quick] = std::pair(gate.of(0), gate.of(1));
        QVERIFY(deep > 0 && quick > deep && deep + quick == 200);
        double totalNs = 0;
        for (const StepProfile& step : profile.steps) {
            QCOMPARE(step.time.count, step.info.condition.empty() ? 200 : deep);
            totalNs += step.time.totalNs;
        }
        QCOMPARE_LE(totalNs, profile.timedLatency.totalNs);
    }

    /// The labels are those of Fashion-MNIST's first test images.
    void theExampleIsReallyTrained() {
        constexpr std::array labels{9, 2, 1, 1, 6, 1, 4, 6, 5, 7, 4, 5, 7, 3, 4, 1, 2, 4, 8, 0};
        Session session(loadModel(examplePath(), builtinOperators()).graph, {});
        int right = 0;
        for (std::size_t sample = 0; sample < labels.size(); ++sample) {
            session.run(sample);
            right += statisticsOf(session.output(0)).largestAt == labels[sample] ? 1 : 0;
        }
        QCOMPARE_GE(right, 17);
    }

    void eachPathHasItsOwnLatency() {
        const Graph graph = loadModel(examplePath(), builtinOperators()).graph;
        const Profile profile = profileOf(Session(graph, {}), 200).profile;
        const PortCounts& gate = profile.branches.at(graph.findNode("gate")->id);
        const auto [deep, quick] = std::pair(gate.of(0), gate.of(1));
        QCOMPARE(profile.routes.size(), 2);
        QCOMPARE(std::tuple(profile.routes[0].title, profile.routes[0].latency.count),
                 std::tuple("gate true", quick));
        QCOMPARE(std::tuple(profile.routes[1].title, profile.routes[1].latency.count),
                 std::tuple("gate false", deep));
        QCOMPARE(profile.routes[0].latency.totalNs + profile.routes[1].latency.totalNs,
                 profile.latency.totalNs);
    }

    void theRooflineNamesTheNearerCeiling() {
        const Ceilings ceilings{100e9, {{"memory", 10e9}, {"L2 cache", 50e9}}};
        const auto verdict = [&](double flops, double bytes) {
            return describe(ceilings, rooflinePointOf(ceilings, flops, bytes, 1e6).value_or(RooflinePoint()));
        };
        TY_CONTAINS(verdict(80e6, 1e6), "Bound by compute: 80%");
        TY_CONTAINS(verdict(1e6, 9e6), "Bound by memory: 90% of the 10.0 GB/s that memory gives");
        TY_CONTAINS(verdict(1e6, 25e6), "50% of the 50.0 GB/s that L2 cache gives");
        TY_CONTAINS(verdict(1e6, 11e6), "100% of the 10.0 GB/s that memory gives");
        TY_CONTAINS(verdict(1e6, 54e6), "100% of the 50.0 GB/s that L2 cache gives");
        TY_CONTAINS(verdict(5e6, 1e5), "Bound by neither: at 5%");
        QVERIFY(!rooflinePointOf(ceilings, 1, 1, 0));
    }

    void theHistoryIsBoundedAndMarksEdits() {
        LatencyHistory history;
        const auto addMoment = [&](std::int64_t latencyNs) {
            history.add({{{latencyNs}}, {{latencyNs}, {3 * latencyNs}, {2 * latencyNs}}});
            history.closeMoment({});
        };
        for (std::size_t moment = 0; moment < LatencyHistory::maxMoments; ++moment)
            addMoment(10);
        const std::int64_t oldest = history.moments().front().serial;
        history.add({{{999}}});
        history.markEdit("set filters");
        addMoment(20);
        QCOMPARE(history.moments().size(), LatencyHistory::maxMoments);
        QVERIFY(!history.find(oldest) && history.find(oldest + 1));
        const Moment& last = history.moments().back();
        QCOMPARE(std::tuple(last.edit, last.latency.count), std::tuple("set filters", 1));
        QCOMPARE(std::tuple(last.typicalRun.latencyNs, last.slowestRun.latencyNs), std::tuple(40, 60));
    }
};

TY_SUITE("profile", ProfileTest);

} // namespace ty::test

#include "profile_test.moc"
