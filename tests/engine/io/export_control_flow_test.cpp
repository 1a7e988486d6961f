#include "engine/core/text.h"
#include "tests/support/exports.h"
#include "tests/support/random_graph.h"
#include "tests/support/suite.h"

namespace ty::test {

class ExportControlFlowTest : public QObject {
    Q_OBJECT

    static Sketch withPredicates() {
        return Sketch().input("x", "2").input("p", "scalar", "bool").input("q", "scalar", "bool");
    }

    /// Over every outcome of the predicates.
    static double worstDifference(const Graph& actual, const Graph& expected, const Texts& predicates) {
        double worst = 0;
        for (unsigned outcomes = 0; outcomes < 1U << predicates.size(); ++outcomes) {
            SessionOptions options;
            for (std::size_t index = 0; index < predicates.size(); ++index) {
                const auto& shape = *attributeOf<Shape>(*expected.findNode(predicates[index]), "shape");
                options.inputs.tensors[predicates[index]] = Tensor::fromValues(
                    ElementType::Bool, toExtents(shape), {static_cast<double>(outcomes >> index & 1U)});
            }
            worst = std::max(worst, differenceBetween(actual, expected, options));
        }
        return worst;
    }

    /// The operators that it exports as, provided that they give the same answers.
    static std::string operatorsOf(const Sketch& sketch) {
        const Exported result = exported({sketch.graph});
        return worstDifference(result.model.graph, sketch.graph, {"p", "q"}) == 0 ? result.operators
                                                                                  : "other answers";
    }

private slots:
    void eachBranchHoldsItsOwnNodes() {
        Sketch sketch = withPredicates();
        sketch.add("shared", "Exp", "x").add("route", "Switch", "x, p").add("no", "Neg", "route:0");
        sketch.add("yes", "Add", "route:1, shared").add("merge", "Merge", "no, yes").output("merge:0");
        QCOMPARE(operatorsOf(sketch), "Exp If(Add | Neg)");
        sketch.output("merge:1");
        QCOMPARE(operatorsOf(sketch), "Exp If(Add Identity | Neg Identity)");
    }

    void mergesOfOnePredicateShareAnIfUnlessOneNeedsTheOther() {
        Sketch sketch = withPredicates();
        sketch.add("route", "Switch", "x, p").add("yes", "Exp", "route:1").add("more", "Neg", "yes");
        sketch.add("first", "Merge", "route:0, yes").add("second", "Merge", "route:0, more");
        sketch.output("first:0").output("second:0");
        QCOMPARE(operatorsOf(sketch), "If(Exp Neg | Identity Identity)");
        sketch.add("late", "Mul", "first:0, route:1").wire("second", 1, "late");
        QCOMPARE(operatorsOf(sketch), "If(Exp | Identity) If(Mul | Identity)");
    }

    void gatesPutConstantsOnBranches() {
        Sketch sketch = withPredicates();
        sketch.add("route", "Switch", "p, p")
            .add("one", "Constant", "", "value=1")
            .add("two", "Constant", "", "value=2");
        sketch.wire("one", gatePort, "route:0").wire("two", gatePort, "route:1");
        QCOMPARE(operatorsOf(sketch.add("merge", "Merge", "one, two").output("merge:0")),
                 "If(Constant | Constant)");
    }

    void nestedSwitchesNestAlsoThroughOneMerge() {
        Sketch sketch = withPredicates();
        sketch.add("outer", "Switch", "x, p").add("inner", "Switch", "outer:1, q").add("a", "Neg", "outer:0");
        sketch.add("b", "Exp", "inner:0").add("c", "Relu", "inner:1").add("merge", "Merge", "c, a, b");
        QCOMPARE(operatorsOf(sketch.output("merge:0")), "If(If(Relu | Exp) | Neg)");
    }

    void aMergeThatCanBeDeadDecidesALaterOne() {
        Sketch sketch = withPredicates();
        sketch.add("outer", "Switch", "x, p").add("inner", "Switch", "outer:1, q").add("a", "Exp", "inner:0");
        sketch.add("early", "Merge", "outer:0, a")
            .add("b", "Neg", "early:0")
            .add("late", "Merge", "b, inner:1");
        sketch.output("late:0");
        QCOMPARE(worstDifference(exported({sketch.graph}).model.graph, sketch.graph, {"p", "q"}), 0);
    }

    void guardsThatDoNotNestRepeatANode() {
        Sketch sketch = withPredicates();
        sketch.add("byP", "Switch", "x, p").add("byQ", "Switch", "x, q").add("work", "Exp", "byQ:1");
        sketch.add("both", "Add", "byP:1, work").add("onlyQ", "Sub", "byP:0, work");
        sketch.add("onlyP", "Mul", "byP:1, byQ:0").add("neither", "Add", "byP:0, byQ:0");
        sketch.add("merge", "Merge", "both, onlyQ, onlyP, neither").output("merge:0");
        QCOMPARE(operatorsOf(sketch), "If(If(Exp Add | Mul) | If(Exp Sub | Add))");
        // Two copies would draw different numbers.
        sketch.add("noise", "Dropout", "byQ:1").bind("noise", 2, "true").wire("work", 0, "noise");
        TY_FAILS_WITH(exported({sketch.graph}), "noise: its guard does not nest");
    }

    void anOutputOnOneBranchIsRefused() {
        Sketch sketch = withPredicates();
        sketch.add("route", "Switch", "x, p").add("y", "Output", "route:1");
        TY_FAILS_WITH(exported({sketch.graph}),
                      "y: ONNX needs a value in every run, but route can leave it without one");
    }

    void aMergeThatMayGetNothingIsWarnedOf() {
        Sketch sketch = withPredicates();
        sketch.add("byP", "Switch", "x, p")
            .add("byQ", "Switch", "x, q")
            .add("merge", "Merge", "byP:1, byQ:1");
        TY_CONTAINS(exported({sketch.output("merge:0").graph}).warnings,
                    "merge: a run stops here unless exactly one input is live");
    }

    void whatRunsOnlyInTrainingIsDropped() {
        Sketch sketch = withPredicates();
        sketch.input("label", "2").add("training", "IsTraining", "").add("route", "Switch", "x, training");
        sketch.add("noisy", "Exp", "route:1")
            .add("merge", "Merge", "route:0, noisy")
            .add("drop", "Dropout", "merge:0");
        sketch.add("act", "Relu", "drop").add("y", "Output", "act");
        const Graph forInference = sketch.graph;
        sketch.add("error", "Sub", "noisy, label").add("loss", "Output", "error");
        const Exported result = exported({sketch.graph});
        QCOMPARE(result.operators, "Relu");
        QCOMPARE(result.interface, "x: f32 2, p: bool scalar, q: bool scalar -> y: f32 2");
        QCOMPARE(result.warnings, "loss: it has a value only in training, and is left out");
        QCOMPARE(differenceBetween(result.model.graph, forInference), 0);
    }

    void aGatedModuleGoesIntoItsBranch() {
        Sketch sketch = withPredicates();
        sketch.add("route", "Switch", "x, p")
            .add("block", "Module", "x", "module=Block")
            .add("block/exp", "Exp", "block/in");
        sketch.wire("block/out", 0, "block/exp").wire("block", gatePort, "route:1");
        sketch.add("merge", "Merge", "route:0, block").output("merge:0");
        QCOMPARE(operatorsOf(sketch), "If(Block | Identity)");
        QVERIFY(exported({sketch.graph}).model.graph.findNode("block/exp"));
    }

    void aLoopKeepsItsBranchesAndOuterValues() {
        Sketch sketch = withPredicates();
        sketch.add("loop", "Loop", "_, _, x")
            .bind("loop", 0, "i64 [3]")
            .add("loop/p", "BodyInput", "")
            .wire("loop", 3, "p");
        sketch.add("loop/route", "Switch", "loop/value, loop/p")
            .add("loop/twice", "Add", "loop/route:1, loop/route:1");
        sketch.add("loop/merge", "Merge", "loop/route:0, loop/twice").wire("loop/next", 0, "loop/merge:0");
        sketch.add("loop/seen", "BodyOutput", "loop/value").output("loop:0").output("loop:1");
        QCOMPARE(operatorsOf(sketch), "Reshape Loop(If(Add | Identity) Identity Identity)");
    }

    void aLoopMayGrowATensorOrATable() {
        Sketch sketch = withPredicates();
        sketch.add("grow", "Loop", "_, _, x").bind("grow", 0, "i64 2");
        sketch.add("grow/join", "Concat", "grow/value, grow/value", "axis=0")
            .wire("grow/next", 0, "grow/join");
        sketch.add("none", "SequenceEmpty", "").add("list", "Loop", "_, _, none");
        sketch.add("list/add", "SequenceInsert", "list/value, list/iteration")
            .wire("list/next", 0, "list/add");
        sketch.add("total", "Sum", "list").add("long", "Output", "grow").add("sum", "Output", "total");
        const Exported result = exported({sketch.graph});
        TY_CONTAINS(result.interface, "-> long: f32 ?, sum: i64 scalar");
        QCOMPARE(resultsOf(result.model.graph, withInputs({{"x", "[1, 2]"}})),
                 "[1, 2, 1, 2, 1, 2, 1, 2] | i64 45");
    }

    void anImportedIfComesBackAsOne() {
        const Exported result = exported(modelFromText(
            "g (bool c, float[1] x) => (float[1] y, float[1] z) <float[1] w = {2}> { y, z = If(c) <"
            "then_branch = t () => (float[1] a, float[1] b) { a = Add(x, w) \n b = Neg(a) },"
            "else_branch = e () => (float[1] m, float[1] n) { m = Mul(x, w) \n n = Exp(w) }> }",
            13));
        QCOMPARE(result.operators, "If(Add Neg | Mul Exp)");
        QCOMPARE(result.opset, 13);
        QCOMPARE(resultsOf(result.model.graph, withInputs({{"c", "true"}, {"x", "[3]"}})), "[5] | [-5]");
    }

    void tooManyBranchesAreRefused() {
        Sketch sketch;
        sketch.input("x", "2").input("k", "scalar", "i64");
        Texts experts;
        for (int index = 0; index < 33; ++index) {
            const std::string name = std::format("expert{}", index);
            sketch.add(name + "_is", "Equal", "k").bind(name + "_is", 1, std::format("i64 {}", index));
            sketch.add(name, "Switch", std::format("x, {}_is", name));
            experts.push_back(name + ":1");
        }
        sketch.add("merge", "Merge", join(experts, ",")).output("merge:0");
        TY_FAILS_WITH(exported({sketch.graph}), "merge: it needs Ifs and Loops nested more than 30 deep");
    }

    void randomGraphsGiveTheSameAnswers() {
        for (std::uint64_t seed = 1; seed <= 40; ++seed) {
            const Graph graph = randomGraph(seed);
            double difference = 0;
            const std::string error = errorOf([&] {
                difference = worstDifference(exported({graph}).model.graph, graph, {"p0", "p1", "p2"});
            });
            QVERIFY2(error == "no error" && difference < 1e-4,
                     std::format("seed {}: {}, {}", seed, error, difference).c_str());
        }
    }
};

TY_SUITE("export_control_flow", ExportControlFlowTest);

} // namespace ty::test

#include "export_control_flow_test.moc"
