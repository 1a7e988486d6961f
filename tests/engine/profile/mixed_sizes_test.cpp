#include "engine/profile/node_timings.h"
#include "engine/profile/recent_runs.h"
#include "engine/profile/step_groups.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

/// The times here are made up, so that the totals can be known.
class MixedSizesTest : public QObject {
    Q_OBJECT

    static StepInfo stepNamed(const std::string& name, const std::string& kind,
                              const std::string& condition = {}) {
        return {.kind = kind,
                .impl = "jit",
                .nodes = {NodeId{1}},
                .nodeNames = {name},
                .condition = condition,
                .flops = 1,
                .bytes = 1};
    }

    static void addRun(Samples& samples, std::int64_t sample, const std::vector<StepTime>& steps) {
        std::int64_t latencyNs = 0;
        for (const StepTime& step : steps)
            latencyNs += step.durationNs;
        samples.timedRuns.push_back({latencyNs, sample, {steps}});
        samples.untimedRuns.push_back({latencyNs, {}, sample});
    }

    static Profile profileOfRuns(const Samples& samples, const std::vector<StepInfo>& steps,
                                 const StreamSizes& sizes = {}) {
        Recorder recorder(1000, sizes);
        recorder.add(samples);
        return recorder.profile(steps);
    }

    static double totalNsOf(const Profile& profile, const std::string& module) {
        for (const StepGroup& group : groupSteps(profile, {}, {GroupBy::Module})) {
            if (group.module == module)
                return totalsOf(group, profile, {}).sumOfMediansNs;
        }
        return 0;
    }

private slots:
    void aStepHasTheWorkOfItsMedianCall() {
        Samples samples;
        for (const std::int64_t length : {100, 100, 3, 7, 5})
            addRun(samples, 0, {{0, 10 * length, 1, 500 * static_cast<double>(length), 8 * length}});
        const Profile profile = profileOfRuns(samples, {stepNamed("dense", "matmul")});
        QCOMPARE(std::tuple(profile.steps[0].info.flops, profile.steps[0].info.bytes),
                 std::tuple(3500.0, 56));
        QCOMPARE(profile.flopsPerSecond(), 50e9);
        const RooflinePoint point =
            rooflinePointOf({100e9, {{"memory", 10e9}}}, profile.steps[0]).value_or(RooflinePoint());
        QCOMPARE(point.efficiency, 0.5);
        QVERIFY(isSameStep(profile.steps[0].info, stepNamed("dense", "matmul")));
    }

    void inALoopTheWorkIsThatOfOneCall() {
        Samples samples;
        addRun(samples, 0, {{0, 400, 4, 800, 80}});
        addRun(samples, 0, {{0, 900, 9, 1800, 180}});
        const StepInfo step = profileOfRuns(samples, {stepNamed("loop/dense", "matmul")}).steps[0].info;
        QCOMPARE(std::tuple(step.flops, step.bytes), std::tuple(200.0, 20));
    }

    /// The decoder has another step for each remainder of the length, as it might have for layouts.
    void theTotalsOfModulesAddUpToAboutARun() {
        std::vector<StepInfo> steps{stepNamed("/enc/dense", "matmul")};
        steps.resize(6, stepNamed("/dec/conv", "reorder"));
        Samples samples;
        for (std::int64_t length = 5; length <= 129; ++length)
            addRun(samples, 0, {{0, 100 * length, 1, 1, 1}, {1 + length % 5, 300 * length, 1, 1, 1}});
        const Profile profile = profileOfRuns(samples, steps);
        QCOMPARE(profile.steps.size(), steps.size());
        QCOMPARE(totalNsOf(profile, "/enc"), 6700.0);
        QCOMPARE_LT(
            std::abs((totalNsOf(profile, "/enc") + totalNsOf(profile, "/dec")) / profile.latency.medianNs -
                     1),
            0.02);

        const Graph graph = Sketch().input("x", "1").graph;
        for (StepInfo& step : steps)
            step.nodes = graph.nodeIds();
        const NodeTimings timings = timingsByNode(profileOfRuns(samples, steps), graph, {});
        QCOMPARE_LT(std::abs(timings.begin()->second.medianNs / profile.latency.medianNs - 1), 0.02);
    }

    void aBranchStillCountsInFullWithTheLoopInIt() {
        const std::vector steps{stepNamed("deep/conv", "convolution", "gate"),
                                stepNamed("deep/conv", "reorder", "gate"),
                                stepNamed("deep/loop/add", "binary"), stepNamed("deep/loop", "loop", "gate")};
        Samples samples;
        for (int run = 0; run < 8; ++run)
            addRun(samples, 0, {});
        addRun(samples, 0, {{0, 1000}, {2, 30, 3}, {3, 4}});
        addRun(samples, 0, {{0, 1000}, {1, 200}, {2, 30, 3}, {3, 4}});
        QCOMPARE(totalNsOf(profileOfRuns(samples, steps), "deep"), 1000 + 200 / 2.0 + 30 + 4);
    }

    void eachSetOfSizesHasItsLatencyAndPadding() {
        StreamSurvey survey;
        survey.add({{"x", {1, 9}}}, {9, 0});
        survey.add({{"x", {1, 4}}}, {4, 1});
        survey.add({{"x", {1, 4}}}, {4, 3});
        Samples samples;
        for (const auto& [sample, durationNs] : {std::pair{0, 90}, {1, 40}, {2, 44}})
            addRun(samples, sample, {{0, durationNs}});
        const Profile profile = profileOfRuns(samples, {stepNamed("a", "binary")}, survey.sizes());
        QCOMPARE(profile.sizes.size(), 2U);
        QCOMPARE(describe(profile.sizes[0].shapes), "x 1×4");
        QCOMPARE(profile.sizes[0].latency.medianNs, 42.0);
        QCOMPARE(profile.sizes[0].latestNs, (std::vector<std::int64_t>{44, 40}));
        QCOMPARE(profile.sizes[0].padding.share(), 0.5);
        QCOMPARE(profile.paddingShare(), 4 / 17.0);
    }

    void recentRunsAreBoundedAndCanBePickedBySample() {
        Samples samples;
        for (std::int64_t sample = 0; sample < 3; ++sample)
            addRun(samples, sample, std::vector<StepTime>(RecentRuns::maxStepTimes / 2));
        RecentRuns recent;
        recent.add(samples);
        QCOMPARE(recent.all().timedRuns.size(), 2U);
        const Samples even = runsOfSamples(recent.all(), [](std::int64_t sample) { return sample % 2 == 0; });
        QCOMPARE(std::tuple(even.untimedRuns.size(), even.timedRuns.size(), even.timedRuns.at(0).sample),
                 std::tuple(2U, 1U, 2));
    }
};

TY_SUITE("mixed_sizes", MixedSizesTest);

} // namespace ty::test

#include "mixed_sizes_test.moc"
