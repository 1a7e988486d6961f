#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"
#include "tests/support/allocation_count.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class LoopsTest : public QObject {
    Q_OBJECT

    static Sketch doubling() {
        Sketch sketch;
        sketch.input("x", "scalar")
            .add("loop", "Loop", "_, _, x")
            .add("loop/twice", "Add", "loop/value, loop/value");
        return sketch.wire("loop/next", 0, "loop/twice").output("loop");
    }

private slots:
    void itStopsAtTheTripLimitOrWhenTheConditionFails() {
        Sketch sketch = doubling();
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "1"}})), "1024");
        QCOMPARE(resultsOf(sketch.bind("loop", 0, "i64 0").graph, withInputs({{"x", "1"}})), "1");
        sketch.bind("loop", 0, "i64 10")
            .add("loop/small", "Less", "loop/twice")
            .bind("loop/small", 1, "20")
            .wire("loop/go on", 0, "loop/small");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "1"}})), "32");
        QCOMPARE(resultsOf(sketch.bind("loop", 1, "false").graph, withInputs({{"x", "1"}})), "1");
    }

    void furtherOutputsAreCollectedAndFurtherInputsStay() {
        Sketch sketch = doubling();
        sketch.input("offset", "2", "i64")
            .add("loop/offset", "BodyInput", "")
            .wire("loop", 3, "offset")
            .bind("loop", 0, "i64 3");
        sketch.add("loop/shifted", "Add", "loop/offset, loop/iteration")
            .add("loop/each", "BodyOutput", "loop/shifted")
            .output("loop:1");
        const SessionOptions inputs = withInputs({{"x", "1"}, {"offset", "i64 [10, 20]"}});
        QCOMPARE(resultsOf(reopened(sketch.graph), inputs), "8 | i64 [[10, 20], [11, 21], [12, 22]]");
        QCOMPARE(toString(runOnce(sketch.bind("loop", 0, "i64 0").graph, inputs)[1].type()), "i64 0×2");
    }

    void carriedValuesMayGrow() {
        Sketch sketch;
        sketch.input("x", "1")
            .input("word", "scalar", "string")
            .add("empty", "SequenceEmpty", "")
            .add("loop", "Loop", "_, _, x", "carried=3")
            .bind("loop", 0, "i64 2");
        sketch.add("loop/word", "BodyInput", "")
            .add("loop/table", "BodyInput", "")
            .wire("loop", 3, "word")
            .wire("loop", 4, "empty");
        sketch.add("loop/longer", "Concat", "loop/value, loop/value", "axis=0")
            .wire("loop/next", 0, "loop/longer");
        sketch.add("loop/echo", "Add", "loop/word, loop/word")
            .add("loop/next word", "BodyOutput", "loop/echo");
        sketch.add("loop/more", "SequenceInsert", "loop/table, loop/word")
            .add("loop/next table", "BodyOutput", "loop/more");
        sketch.add("after", "Neg", "loop:0").output("after").output("loop:1").output("loop:2");
        QCOMPARE(sketch.problems(), "");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[3]"}, {"word", R"("ab")"}})),
                 R"([-3, -3, -3, -3] | "abababab" | ("ab"; "abab"))");
    }

    void theProfileCountsIterationsCallsAndPorts() {
        Sketch sketch = doubling();
        sketch.add("loop/early", "Less", "loop/iteration")
            .bind("loop/early", 1, "i64 3")
            .add("loop/gate", "Switch", "loop/twice, loop/early");
        sketch.add("loop/inner", "Loop", "_, _, loop/gate:1")
            .bind("loop/inner", 0, "i64 5")
            .add("loop/inner/flip", "Neg", "loop/inner/value");
        sketch.wire("loop/inner/next", 0, "loop/inner/flip")
            .add("loop/merge", "Merge", "loop/gate:0, loop/inner")
            .wire("loop/next", 0, "loop/merge");
        Session session(sketch.graph, withInputs({{"x", "1"}}));
        const Profile profile = profileSession(session, 4, 0).profile;
        QCOMPARE(text(session.output(0)), "-1024");
        QCOMPARE(profile.branches.at(sketch.id("loop/gate")).rows, (Integers{4 * 7, 4 * 3}));
        const auto iterationsOf = [&](const std::string& name) {
            return std::pair(profile.loops.at(sketch.id(name)).starts,
                             profile.loops.at(sketch.id(name)).iterations);
        };
        QCOMPARE(iterationsOf("loop"), (std::pair<std::int64_t, std::int64_t>(4, 40)));
        QCOMPARE(iterationsOf("loop/inner"), (std::pair<std::int64_t, std::int64_t>(12, 60)));
        QCOMPARE(callsOf(session, "loop/inner/flip"), 15);
        double stepsNs = 0;
        for (const StepProfile& step : profile.steps)
            stepsNs += step.time.totalNs;
        QCOMPARE_LE(stepsNs, profile.timedLatency.totalNs); // Nothing is counted twice.
    }

    void aLoopOverFixedShapesAllocatesNothing() {
        Session session(doubling().graph, {{BackendKind::Reference}});
        RunTrace trace;
        session.run(0, &trace);
        const std::int64_t before = allocationCount();
        session.run(0, &trace);
        session.run();
        QCOMPARE(allocationCount() - before, 0);
    }

    void onlyTheRunThatCompilesABodySaysSo() {
        Sketch sketch;
        sketch.input("x", "1")
            .add("loop", "Loop", "_, _, x")
            .bind("loop", 0, "i64 70")
            .add("loop/longer", "Concat", "loop/value", "axis=0");
        sketch.bind("loop/longer", 1, "[0]").wire("loop/next", 0, "loop/longer").output("loop");
        Session session(sketch.graph, {{BackendKind::Reference}});
        Recorder recorder(8);
        recorder.add(Profiler(session).measure(1, 0));
        TY_CONTAINS(recorder.profile(session.steps()).caveat(), "These times include compiling");
        QCOMPARE(profileSession(session, 2, 0).profile.compilingRuns, 0);
    }

    void aTapInTheBodyGivesItsLastValue() {
        const Sketch sketch = doubling();
        SessionOptions options = withInputs({{"x", "1"}});
        options.taps = {findValue(sketch.graph, "loop/value")};
        QCOMPARE(resultsOf(sketch.graph, options), "1024 | 512");
        TY_FAILS_WITH(runOnce(doubling().bind("loop", 0, "i64 0").graph, options),
                      "loop/value: it got no value in any iteration of loop");
    }

    void mistakesAreNamedWhileEditing() {
        TY_CONTAINS(doubling().wire("loop/go on", 0, "loop/twice").problems(),
                    "loop: loop/go on says whether to go on, so it must be one bool, not f32 scalar");
        TY_CONTAINS(doubling().wire("loop/next", 0, "loop/iteration").problems(),
                    "loop/value starts as f32 scalar, but loop/next passes on i64 scalar");
        TY_CONTAINS(doubling().bind("loop", 0, "2.5").problems(), "the trip limit must be one i64");
        TY_CONTAINS(doubling().set("loop", "carried=2").problems(),
                    "to carry 2 values, its body needs 4 inputs and 3 outputs, but has 3 and 2");
        QCOMPARE(doubling().wire("loop", 2, "_").problems(), "loop: value is not connected");
    }

    void anErrorInALaterIterationNamesItsNode() {
        Sketch sketch = doubling();
        sketch.add("loop/pick", "Gather", "_, loop/iteration")
            .bind("loop/pick", 0, "[1, 2, 3]")
            .wire("loop/next", 0, "loop/pick");
        QCOMPARE(errorOf([&] { runOnce(sketch.graph); }), "loop/pick: there is no index 3 on an axis of 3");
    }

    void anOnnxLoopReadsOuterValuesFromAnyDepth() {
        const Graph graph = importText(R"(
            main (float x, float step, int64 n) => (float y, float[?] seen) <float scale = {2}> {
                y, seen = Loop (n, , x) <body = outer (int64 i, bool go, float v) => (bool go, float next, float v) {
                    two = Constant <value_int = 2> ()
                    isEarly = Less (i, two)
                    next = If (isEarly) <
                        then_branch = early () => (float stepped) {
                            stepped = Loop (two, , v) <body = inner (int64 j, bool on, float w) => (bool on, float sum) { sum = Add (w, step) }>
                        },
                        else_branch = late () => (float scaled) { scaled = Mul (v, scale) }>
                }>
            })");
        QCOMPARE(Sketch{graph}.problems(), "");
        QCOMPARE(resultsOf(reopened(graph), withInputs({{"x", "1"}, {"step", "10"}, {"n", "i64 4"}})),
                 "164 | [1, 21, 41, 82]");
    }
};

TY_SUITE("loops", LoopsTest);

} // namespace ty::test

#include "loops_test.moc"
