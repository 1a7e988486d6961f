#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/profile/tensor_digest.h"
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
        const Profile profile = Session(graph, {}).profile(200, 0).profile;
        QCOMPARE(profile.latency.count, 200);
        QCOMPARE(profile.timedLatency.count, 200);
        const auto [deep, quick] = profile.branches.at(graph.findNode("gate")->id);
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

    void statisticsLeaveOutWhatIsNotFinite() {
        const TensorDigest digest = digestOf(literal("[nan, -1, 0, 4, inf]"));
        const TensorStatistics& found = digest.statistics;
        QCOMPARE(std::tuple(found.min, found.max, found.mean, found.largestAt),
                 std::tuple(-1.0, 4.0, 1.0, 3));
        QCOMPARE(std::tuple(found.zeros, found.nans, found.infinities), std::tuple(1, 1, 1));
        QCOMPARE(std::tuple(digest.histogram.front(), digest.histogram[9], digest.histogram.back()),
                 std::tuple(1, 1, 1));
    }

    void aDigestIsSmallAndKeepsPeaks() {
        const std::int64_t peak = (33 * 200 + 199) * 300 + 1;
        const Tensor tensor = Tensor::generate(ElementType::F32, {1, 40, 200, 300},
                                               [&](std::int64_t at) { return at == peak ? -7 : 0; });
        const TensorDigest digest = digestOf(tensor, {.firstMap = 32, .firstRow = peak / 300});
        QCOMPARE(toString(digest.maps.extents()), "8×96×96");
        QCOMPARE(digest.maps.at((96 + 95) * 96), -7.0);
        QCOMPARE(toString(digest.page.extents()), "128×64");
        QCOMPARE(digest.page.at(1), -7.0);
        QCOMPARE(digestOf(literal("[]")).mapCount(), 0);
    }
};

TY_SUITE("profile", ProfileTest);

} // namespace ty::test

#include "profile_test.moc"
