#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class ControlFlowTest : public QObject {
    Q_OBJECT

    /// x + 1 if p, and otherwise x + 5.
    static Sketch diamond() {
        Sketch sketch;
        sketch.input("x", "1").input("p", "scalar", "bool").add("gate", "Switch", "x, p");
        sketch.add("plusFive", "Add", "gate:0")
            .bind("plusFive", 1, "5")
            .add("plusOne", "Add", "gate:1")
            .bind("plusOne", 1, "1");
        return sketch.add("merge", "Merge", "plusFive, plusOne");
    }

private slots:
    void takesOneBranchAndTellsWhich() {
        for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn}) {
            const Graph graph = diamond().output("merge").output("merge:1").graph;
            const std::vector<Tensor> ifTrue =
                runOnce(graph, withInputs({{"x", "[1]"}, {"p", "true"}}, backend));
            const std::vector<Tensor> ifFalse =
                runOnce(graph, withInputs({{"x", "[1]"}, {"p", "false"}}, backend));
            QCOMPARE(text(ifTrue[0]) + " " + text(ifTrue[1]), "[2] i64 1");
            QCOMPARE(text(ifFalse[0]) + " " + text(ifFalse[1]), "[6] i64 0");
        }
    }

    void aDeadBranchRunsNoStepNotEvenItsReorders() {
        Sketch sketch;
        sketch.input("x", "1x16x8x8")
            .input("p", "scalar", "bool")
            .add("gate", "Switch", "x, p")
            .add("conv", "Conv", "gate:1");
        sketch.add("merge", "Merge", "gate:0, conv").output("merge");
        Session session(sketch.graph, withInputs({{"p", "false"}}));
        RunTrace trace;
        session.run(0, &trace);
        std::string kinds;
        for (const StepTime& time : trace.steps)
            kinds += session.steps()[time.step].kind + " ";
        QCOMPARE(kinds, "input input switch merge ");
        QCOMPARE(trace.branches.at(0).port, 0);
    }

    void aDeadOutputNamesItselfAndTheSwitch() {
        const Sketch sketch = diamond().output("plusOne");
        TY_CONTAINS(sketch.problems(), "output1: it gets no value when gate takes its other port");
        TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"p", "false"}})),
                      "output1: this output got no value, because gate");
    }

    void twoLiveInputsNameBoth() {
        Sketch always = diamond();
        TY_CONTAINS(always.add("twin", "Relu", "x").add("bad", "Merge", "x, twin").problems(),
                    "bad: x and twin are both live");

        Sketch sometimes = diamond();
        sometimes.input("q", "scalar", "bool")
            .add("other", "Switch", "x, q")
            .add("either", "Merge", "plusOne, other:1")
            .output("either");
        TY_CONTAINS(sometimes.problems(), "either: plusOne and other may be live together");
        QCOMPARE(text(runOnce(sometimes.graph, withInputs({{"x", "[1]"}, {"p", "false"}, {"q", "true"}}))[0]),
                 "[1]");
        TY_FAILS_WITH(runOnce(sometimes.graph, withInputs({{"p", "true"}, {"q", "true"}})),
                      "either: plusOne and other are both live");
        TY_FAILS_WITH(runOnce(sometimes.graph, withInputs({{"p", "false"}, {"q", "false"}})),
                      "output1: this output got no value");
    }

    void warnsOfANodeThatNeedsBothPorts() {
        QCOMPARE(diamond().add("sum", "Add", "plusOne, plusFive").add("after", "Relu", "sum").problems(),
                 "sum: it never runs, because it needs both ports of gate; join branches with a Merge");
    }

    void aPredicateMustBeABool() {
        TY_CONTAINS(Sketch().input("x", "4").add("gate", "Switch", "x, x").problems(),
                    "must be a bool, not f32 4");
    }

    void branchesMayDifferInShape() {
        Sketch sketch;
        sketch.input("x", "1x2")
            .add("top", "ReduceMax", "x")
            .add("positive", "Greater", "top")
            .bind("positive", 1, "0");
        sketch.add("gate", "Switch", "x, positive")
            .add("twice", "Concat", "gate:1, gate:1")
            .add("merge", "Merge", "gate:0, twice");
        sketch.add("scaled", "Mul", "merge").bind("scaled", 1, "10").output("scaled").output("merge:1");
        sketch.graph.update(sketch.id("x"),
                            [](Node& node) { node.attributes["samples"] = literal("[[1, 2], [-1, -2]]"); });
        QCOMPARE(sketch.typeOf("merge"), "f32 1×?");

        Session session(sketch.graph, {});
        std::size_t stepsAfterBoth = 0;
        for (int round = 0; round < 2; ++round) {
            session.run(0);
            QCOMPARE(text(session.output(0)) + text(session.output(1)), "[[10, 20, 10, 20]]i64 1");
            session.run(1);
            QCOMPARE(text(session.output(0)) + text(session.output(1)), "[[-10, -20]]i64 0");
            stepsAfterBoth = round == 0 ? session.steps().size() : stepsAfterBoth;
        }
        QCOMPARE(session.steps().size(), stepsAfterBoth);
    }

    void aShapeMayComeFromARun() {
        Sketch sketch;
        sketch.input("x", "6")
            .input("shape", "2", "i64")
            .add("rows", "Reshape", "x, shape")
            .add("best", "ReduceMax", "rows", "keepdims=0");
        sketch.bind("best", 1, "i64 [1]").output("best");
        QCOMPARE(sketch.typeOf("rows"), "f32 ?×?");
        const auto withShape = [&](const char* shape) {
            return text(
                runOnce(sketch.graph, withInputs({{"x", "[1, 2, 3, 4, 5, 6]"}, {"shape", shape}}))[0]);
        };
        QCOMPARE(withShape("i64 [2, 3]"), "[3, 6]");
        QCOMPARE(withShape("i64 [-1, 2]"), "[2, 4, 6]");
        TY_FAILS_WITH(withShape("i64 [4, 2]"), "rows: 6 cannot be reshaped to [4, 2]");
    }
};

TY_SUITE("control_flow", ControlFlowTest);

} // namespace ty::test

#include "control_flow_test.moc"
