#include "engine/profile/memory_use.h"
#include "tests/support/made_up_profile.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class MemoryUseTest : public QObject {
    Q_OBJECT

    static void addStep(MadeUpProfile& made, const std::string& name, const Integers& reads,
                        std::int64_t bytes, bool isKept = false) {
        StepInfo& step = made.add(name == "loop" ? "loop" : "any", name).info;
        for (const std::int64_t source : reads)
            step.sources.push_back({source});
        step.results = {{.bytes = bytes, .isKept = isKept}};
    }

    static MemoryUse along(MadeUpProfile& made, const Integers& steps) {
        RunTrace trace;
        for (const std::int64_t step : steps)
            trace.steps.push_back({step});
        return memoryUseOf(made.profile(), trace);
    }

private slots:
    void aResultLivesUntilItsLastReader() {
        MadeUpProfile made;
        addStep(made, "x", {}, 1);
        addStep(made, "wide", {0}, 100);
        addStep(made, "narrow", {1}, 10);
        addStep(made, "skip", {0, 2}, 2, true);
        addStep(made, "unread", {}, 5);
        const MemoryUse use = along(made, {0, 1, 2, 3, 4});
        QCOMPARE(use.liveBytes, (Integers{1, 101, 111, 13, 7}));
        QCOMPARE(use.peak(), 2U);
        Integers producers;
        for (const ResultLife& life : use.aliveAt(use.peak()))
            producers.push_back(life.result.step);
        QCOMPARE(producers, (Integers{1, 2, 0}));
    }

    void anUntakenBranchHoldsNothingAndKeepsNothingWaiting() {
        MadeUpProfile made;
        addStep(made, "x", {}, 10);
        addStep(made, "quick", {0}, 1);
        addStep(made, "deep", {0}, 1000);
        addStep(made, "merge", {1, 2}, 2, true);
        QCOMPARE(along(made, {0, 1, 3}).liveBytes, (Integers{10, 11, 3}));
        QCOMPARE(along(made, {0, 2, 3}).liveBytes, (Integers{10, 1010, 1002}));
    }

    void whatABodyKeepsEndsWithItsLoop() {
        MadeUpProfile made;
        addStep(made, "x", {}, 1);
        addStep(made, "loop/twice", {}, 100, true);
        addStep(made, "loop", {0}, 10);
        addStep(made, "after", {2}, 2, true);
        QCOMPARE(along(made, {0, 1, 2, 3}).liveBytes, (Integers{1, 101, 111, 12}));
    }

    void stepsThatThePlanLacksAreLeftOut() {
        MadeUpProfile made;
        addStep(made, "x", {7}, 1);
        QCOMPARE(along(made, {-1, 0, 7}).liveBytes, Integers{1});
        QVERIFY(along(made, {}).aliveAt(0).empty());
    }

    void aRealRunFitsItsArena() {
        Sketch sketch;
        sketch.input("x", "1x256")
            .add("a", "Softmax", "x")
            .add("b", "Softmax", "a")
            .add("sum", "Concat", "x, b", "axis=1");
        const ProfileReport report = profileOf(Session(sketch.output("sum").graph, {}), 1);
        const MemoryUse use =
            memoryUseOf(report.profile, report.profile.latestRun.value_or(TimedRun()).trace);
        QCOMPARE(use.liveBytes, (Integers{1024, 2048, 3072, 4096}));
        QCOMPARE_GE(report.conditions.memory.arenaBytes, 4096U);
    }
};

TY_SUITE("memory_use", MemoryUseTest);

} // namespace ty::test

#include "memory_use_test.moc"
