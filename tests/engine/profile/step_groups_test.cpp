#include "engine/core/text.h"
#include "engine/profile/step_groups.h"
#include "tests/support/made_up_profile.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class StepGroupsTest : public QObject {
    Q_OBJECT

    /// "conv: 0 1; pool: 2"
    static std::string groupsOf(const Profile& profile, const Grouping& grouping, const Graph& graph = {}) {
        return join(groupSteps(profile, graph, grouping), "; ", [](const StepGroup& group) {
            return group.title + ": " +
                   join(group.steps, " ", [](std::size_t step) { return std::to_string(step); });
        });
    }

    static MadeUpProfile trainingRun() {
        MadeUpProfile made;
        made.add("reorder", "conv");
        made.add("convolution", "conv + norm + relu");
        made.add("pooling", "pool");
        made.add("pooling", "pool").info.gradientOf = "input";
        made.add("reorder", "conv").info.gradientOf = "weight";
        made.add("convolution", "conv").info.gradientOf = "weight";
        return made;
    }

private slots:
    void aFusedSetIsOneRowWithItsReorders() {
        QCOMPARE(groupsOf(trainingRun().profile(), {GroupBy::Node}),
                 "conv + norm + relu: 0 1; pool: 2; ∇ pool: 3; ∇ conv: 4 5");
    }

    void aStepCountsUnderItsFirstOperatorAndAReorderUnderNone() {
        Sketch sketch;
        sketch.add("conv", "Conv", "").add("norm", "BatchNormalization", "").add("relu", "Relu", "");
        // The graph lacks the pool, so the step's kind stands in for its operator.
        QCOMPARE(groupsOf(trainingRun().profile(), {GroupBy::Operator}, sketch.graph),
                 "reorder: 0; Conv: 1; pooling: 2; ∇ pooling: 3; ∇ reorder: 4; ∇ Conv: 5");
    }

    void everyGroupingKeepsTheWholeTimeAndThePassesApart() {
        const Profile profile = trainingRun().profile();
        for (const GroupBy by : {GroupBy::Step, GroupBy::Node, GroupBy::Operator, GroupBy::Module}) {
            double sumNs = 0;
            for (const StepGroup& group : groupSteps(profile, {}, {by})) {
                sumNs += totalsOf(group, profile, std::nullopt).sumOfMediansNs;
                for (const std::size_t step : group.steps)
                    QCOMPARE(profile.steps[step].info.phaseName(), group.phase);
            }
            QCOMPARE(sumNs, 6000.0);
        }
    }

    void importedNamesGiveModulesToAnyDepth() {
        MadeUpProfile made;
        for (const char* name : {"/conv1/Conv", "/layer1/layer1.0/conv1/Conv + /layer2/Relu",
                                 "/layer1/layer1.1/Add", "/layer1/Pad", "/Flatten"})
            made.add("any", name);
        QCOMPARE(moduleDepthOf(made.profile()), 3);
        QCOMPARE(groupsOf(made.profile(), {GroupBy::Module}), "/conv1: 0; /layer1: 1 2 3; (top level): 4");
        QCOMPARE(groupsOf(made.profile(), {GroupBy::Module, 2}),
                 "/conv1: 0; /layer1/layer1.0: 1; /layer1/layer1.1: 2; /layer1: 3; (top level): 4");
    }

    void flatAndOddNamesAreAtTheTopLevel() {
        MadeUpProfile made;
        for (const char* name : {"node_Conv_3", "/", "//", "ends/"})
            made.add("any", name);
        QCOMPARE(moduleDepthOf(made.profile()), 0);
        QCOMPARE(groupsOf(made.profile(), {GroupBy::Module}), "(top level): 0 1 2 3");
    }

    void aLoopHoldsItsOwnStepAndItsBodysCalls() {
        Sketch sketch;
        sketch.input("x", "4")
            .add("loop", "Loop", "_, _, x")
            .add("loop/twice", "Add", "loop/value, loop/value");
        sketch.wire("loop/next", 0, "loop/twice").output("loop");
        const Profile profile = profileOf(Session(sketch.graph, {}), 3).profile;
        const std::vector<StepGroup> groups = groupSteps(profile, sketch.graph, {GroupBy::Module});
        const auto loop = std::ranges::find(groups, "loop", &StepGroup::module);
        QVERIFY(loop != groups.end());
        QVERIFY(std::ranges::any_of(
            loop->steps, [&](std::size_t step) { return profile.steps[step].info.kind == "loop"; }));
        QCOMPARE(totalsOf(*loop, profile, std::nullopt).flops, 10 * 4.0);
    }

    void totalsTellHowMuchOfTheTimeEachCeilingBounds() {
        MadeUpProfile made;
        StepInfo& dense = made.add("matmul", "dense", 3000).info;
        dense.flops = 240'000;
        dense.bytes = 100;
        made.add("reorder", "dense", 1000).info.bytes = 9000;
        made.add("matmul", "never").time = {};
        const StepGroup all{.steps = {0, 1, 2}};
        const GroupTotals totals = totalsOf(all, made.profile(), Ceilings{100e9, {{"memory", 10e9}}});
        QCOMPARE(totals.sumOfMediansNs, 4000.0);
        QCOMPARE(totals.calls, 20);
        QCOMPARE(totals.fractionOf(Bound::Compute), 0.75);
        QCOMPARE(totals.fractionOf(Bound::Memory), 0.25);
        QVERIFY(totals.mainBound() == Bound::Compute);
        QVERIFY(!totalsOf(all, made.profile(), std::nullopt).mainBound());
    }
};

TY_SUITE("step_groups", StepGroupsTest);

} // namespace ty::test

#include "step_groups_test.moc"
