#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "engine/worker/live_worker.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class GradientsTest : public QObject {
    Q_OBJECT

    static Sketch diamond() {
        Sketch sketch;
        sketch.input("x", "1x2").input("p", "scalar", "bool").add("gate", "Switch", "x, p");
        sketch.add("left", "Gemm", "gate:0", "units=1").add("right", "Gemm", "gate:1", "units=1");
        return sketch.add("merge", "Merge", "left, right").output("merge");
    }

    static std::string backwardSteps(const Session& session) {
        std::vector<StepInfo> steps = session.steps();
        std::erase_if(steps, [](const StepInfo& step) { return !step.isBackward(); });
        return join(steps, "; ",
                    [](const StepInfo& step) { return step.nodeNames[0] + ": " + step.gradientOf; });
    }

private slots:
    void aValueWithManyReadersIsComputedOnceAndGoesBackOnce() {
        Sketch sketch;
        sketch.input("x", "1x2x4x4").add("shared", "Conv", "x", "filters=2");
        sketch.add("a", "Relu", "shared")
            .add("b", "Exp", "shared")
            .add("c", "Neg", "shared")
            .add("all", "Sum", "a, b, c")
            .output("all");
        for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn}) {
            Session session(sketch.graph, withGradients({{backend}}, sketch.graph, "x, shared.weight"));
            QCOMPARE(callsOf(session, "shared"), 1);
            QCOMPARE(callsOf(session, "shared backward: sum of gradients"), 1);
            QCOMPARE(callsOf(session, "shared backward: X"), 1);
            QCOMPARE(callsOf(session, "shared backward: weight"), 1);
        }
    }

    /// Walking every path would take 2^30 steps.
    void stepsGrowWithTheNodesAndNotThePaths() {
        Sketch sketch;
        sketch.input("v0", "1");
        for (int level = 1; level <= 30; ++level)
            sketch.add(std::format("v{}", level), "Add", std::format("v{0}, v{0}", level - 1));
        sketch.output("v30");
        Session session(sketch.graph, withGradients({}, sketch.graph, "v0"));
        session.run();
        QCOMPARE(session.output(1).at(0), 0x1p30);
        QCOMPARE(std::ranges::count_if(session.steps(), &StepInfo::isBackward), 31);
    }

    void buffersAreReleasedAfterTheirLastReader() {
        constexpr std::size_t bytes = 4096 * sizeof(float);
        const auto buffersFor = [](const std::string& op, int length) {
            Sketch sketch;
            sketch.input("v0", "4096");
            for (int at = 1; at <= length; ++at)
                sketch.add(std::format("v{}", at), op, std::format("v{}", at - 1));
            sketch.output(std::format("v{}", length));
            return Session(sketch.graph, withGradients({{BackendKind::Reference}}, sketch.graph, "v0"))
                       .memory()
                       .arenaBytes /
                   bytes;
        };
        // Going back through a negation needs nothing of the forward pass: only the output and two gradients.
        QCOMPARE(buffersFor("Neg", 40), 3U);
        // An Exp needs its own result, and each gradient then takes the place of one that is done with.
        QCOMPARE(buffersFor("Exp", 40), 42U);
    }

    void gradientsThatNobodyAsksForAreNotComputed() {
        Sketch sketch;
        sketch.input("x", "1x2x4x4")
            .add("first", "Conv", "x")
            .add("second", "Conv", "first")
            .add("third", "Conv", "second")
            .output("third");
        const auto backwardFor = [&](const std::string& names) {
            return backwardSteps(
                Session(sketch.graph, withGradients({{BackendKind::Reference}}, sketch.graph, names)));
        };
        QCOMPARE(backwardFor("third.weight"), "third: objective; third: weight");
        QCOMPARE(backwardFor("second.weight, second.bias"),
                 "third: objective; third: X; second: weight, bias");
        QCOMPARE(backwardFor("x"), "third: objective; third: X; second: X; first: X");
        sketch.set("third", "propagate_back=0");
        QCOMPARE(backwardFor("second.bias"), "third: objective");
    }

    void anUntakenBranchDoesNoBackwardWork() {
        const Sketch sketch = diamond();
        for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn}) {
            Session session(sketch.graph, withGradients(withInputs({{"p", "false"}}, backend), sketch.graph,
                                                        "x, left.weight, right.weight"));
            QCOMPARE(callsOf(session, "left backward: X") + callsOf(session, "left backward: weight"), 2);
            QCOMPARE(callsOf(session, "right backward: X") + callsOf(session, "right backward: weight"), 0);
        }
    }

    void theLiveRunSpendsNothingOnAnUntakenBranchsWeights() {
        Sketch sketch = diamond();
        sketch.bind("gate", 1, "false");
        const LiveReply reply = LiveWorker().take({.graph = sketch.graph,
                                                   .settings = {.timesBackward = true},
                                                   .maxRuns = 2,
                                                   .budgetNs = 1'000'000'000'000});
        const std::vector<StepInfo> steps = reply.plan.value_or(PlanFacts()).steps;
        std::map<std::string, int> calls;
        for (const StepTime& time : reply.samples.timedRuns.at(0).trace.steps)
            calls[steps.at(time.step).nodeNames[0]] += steps.at(time.step).isBackward() ? 1 : 0;
        QCOMPARE_GT(calls["left"], 0);
        QCOMPARE(calls["right"], 0);
    }

    void gradientsFollowTheTakenBranchAndTheOtherGetsZeros() {
        Sketch sketch = diamond();
        sketch.bind("left", 1, "[[2, 3]]").bind("right", 1, "[[5, 7]]");
        const auto resultsFor = [&](const std::string& predicate) {
            return resultsOf(sketch.graph, withGradients(withInputs({{"x", "[[1, 10]]"}, {"p", predicate}}),
                                                         sketch.graph, "x, left.1, right.1"));
        };
        QCOMPARE(resultsFor("false"), "[[32]] | [[2, 3]] | [[1, 10]] | [[0, 0]]");
        QCOMPARE(resultsFor("true"), "[[75]] | [[5, 7]] | [[0, 0]] | [[1, 10]]");
    }

    void aValueReadInsideAndOutsideABranchSumsWhatArrives() {
        Sketch sketch;
        sketch.input("x", "scalar").input("p", "scalar", "bool").add("gate", "Switch", "x, p");
        sketch.add("square", "Mul", "gate:1, x")
            .add("merge", "Merge", "gate:0, square")
            .add("y", "Add", "merge, x")
            .output("y");
        QCOMPARE(resultsOf(sketch.graph,
                           withGradients(withInputs({{"x", "3"}, {"p", "true"}}), sketch.graph, "x")),
                 "12 | 7");
        QCOMPARE(resultsOf(sketch.graph,
                           withGradients(withInputs({{"x", "3"}, {"p", "false"}}), sketch.graph, "x")),
                 "6 | 2");
    }

    void gradientsFlowBackIntoBranchesOfDifferentShapes() {
        Sketch sketch;
        sketch.input("x", "2")
            .input("p", "scalar", "bool")
            .add("gate", "Switch", "x, p")
            .add("twice", "Concat", "gate:1, gate:1", "axis=0");
        sketch.add("merge", "Merge", "gate:0, twice").add("y", "Mul", "merge, merge").output("y");
        QCOMPARE(resultsOf(sketch.graph,
                           withGradients(withInputs({{"x", "[1, 3]"}, {"p", "true"}}), sketch.graph, "x")),
                 "[1, 9, 1, 9] | [4, 12]");
        QCOMPARE(resultsOf(sketch.graph,
                           withGradients(withInputs({{"x", "[1, 3]"}, {"p", "false"}}), sketch.graph, "x")),
                 "[1, 9] | [2, 6]");
    }

    void integersOfAShapeThatARunTellsPassNoGradient() {
        Sketch sketch;
        sketch.input("x", "2")
            .input("shape", "2", "i64")
            .add("row", "Reshape", "x, shape")
            .add("whole", "Cast", "row", "to=3");
        sketch.add("count", "ReduceSum", "whole")
            .add("scaled", "Mul", "whole, count")
            .add("again", "Cast", "scaled", "to=1")
            .add("y", "Mul", "row, again")
            .output("y");
        const SessionOptions inputs = withInputs({{"x", "[1.5, 2.5]"}, {"shape", "i64 [1, 2]"}});
        QCOMPARE(resultsOf(sketch.graph, withGradients(inputs, sketch.graph, "x")), "[[4.5, 15]] | [3, 6]");
        TY_FAILS_WITH(runOnce(sketch.graph, withGradients(inputs, sketch.graph, "x", "count")),
                      "count is i8 1×1, and only floats have gradients");
    }

    void gradientsFlowThroughTablesInBranchesAndModules() {
        Sketch sketch;
        sketch.input("x", "2")
            .input("name", "1", "string")
            .input("p", "scalar", "bool")
            .add("both", "SequenceConstruct", "name, x");
        sketch.add("gate", "Switch", "both, p")
            .add("block", "Module", "gate:1")
            .add("block/last", "SequenceAt", "block/in")
            .bind("block/last", 1, "i64 -1");
        sketch.add("block/square", "Mul", "block/last, block/last").wire("block/out", 0, "block/square");
        sketch.add("plain", "SequenceAt", "gate:0")
            .bind("plain", 1, "i64 1")
            .add("merge", "Merge", "plain, block")
            .output("merge");
        QCOMPARE(resultsOf(sketch.graph, withGradients(withInputs({{"x", "[2, 3]"}, {"p", "true"}}),
                                                       sketch.graph, "x, block/last")),
                 "[4, 9] | [4, 6] | [4, 6]");
        QCOMPARE(resultsOf(sketch.graph,
                           withGradients(withInputs({{"x", "[2, 3]"}, {"p", "false"}}), sketch.graph, "x")),
                 "[2, 3] | [1, 1]");
    }

    /// ONNX's checker refuses these, so no specimen can have them.
    void einsumsEllipsesMayDifferInLength() {
        Sketch sketch;
        sketch.input("a", "2x1x2")
            .input("b", "1x2")
            .add("y", "Einsum", "a, b", "equation=...i,...i->...")
            .output("y");
        QCOMPARE(resultsOf(sketch.graph,
                           withGradients(withInputs({{"a", "[[[1, 2]], [[3, 4]]]"}, {"b", "[[5, 7]]"}}),
                                         sketch.graph, "a, b")),
                 "[[19], [43]] | [[[5, 7]], [[5, 7]]] | [[4, 6]]");
    }

    void anEinsumThatIsAProductHasProductsForGradients() {
        Sketch sketch;
        sketch.input("a", "2x3x4")
            .input("b", "2x5x4")
            .add("y", "Einsum", "a, b", "equation=...ik,...jk->...ji")
            .output("y");
        const Session session(sketch.graph, withGradients({}, sketch.graph, "a, b"));
        QCOMPARE(std::ranges::count_if(session.steps(),
                                       [](const StepInfo& step) {
                                           return step.isBackward() && step.kind == "matmul" &&
                                                  !step.isPortable();
                                       }),
                 2);
    }

    void theObjectiveIsASumOrOneElement() {
        Sketch sketch;
        sketch.input("x", "2x2")
            .input("n", "1", "i64")
            .add("y", "Mul", "x, x")
            .add("result", "Output", "y")
            .add("index", "ArgMax", "y");
        const auto gradientOf = [&](const std::string& objective, const std::string& source = "x") {
            return text(runOnce(sketch.graph, withGradients(withInputs({{"x", "[[1, 2], [3, 4]]"}}),
                                                            sketch.graph, source, objective))[1]);
        };
        QCOMPARE(gradientOf("result"), "[[2, 4], [6, 8]]");
        QCOMPARE(gradientOf("result[1, 0]"), "[[0, 0], [6, 0]]");
        QCOMPARE(gradientOf("[-1]"), "[[0, 0], [0, 8]]");
        QCOMPARE(gradientOf("result[max]"), "[[0, 0], [0, 8]]");
        QCOMPARE(gradientOf("x"), "[[1, 1], [1, 1]]");
        TY_FAILS_WITH(gradientOf("result[2, 0]"), "f32 2×2 has no element [2, 0]");
        TY_FAILS_WITH(gradientOf("index"), "index is i64 2×1, and only floats have gradients");
        TY_FAILS_WITH(gradientOf("result", "n"), "n is i64 1, and only floats have gradients");
        TY_FAILS_WITH(gradientOf("result", "w"), "no input, weight or value named 'w'");
    }

    void theSumOfASoftmaxIsWarnedOf() {
        Sketch sketch;
        sketch.input("x", "1x3")
            .add("scores", "Softmax", "x")
            .add("flat", "Flatten", "scores")
            .add("merge", "Merge", "flat")
            .output("merge");
        TY_CONTAINS(Session(sketch.graph, withGradients({}, sketch.graph, "x")).gradientWarning(),
                    "scores is a Softmax, so its sum is constant");
        QCOMPARE(Session(sketch.graph, withGradients({}, sketch.graph, "x", "[1]")).gradientWarning(), "");
    }

    void penaltiesJoinTheGradientInTrainingOnly() {
        Sketch sketch;
        sketch.input("x", "1x2")
            .add("layer", "Gemm", "x", "units=1; weight_penalty=0.5, 2")
            .bind("layer", 1, "[[-1, 3]]")
            .output("layer");
        SessionOptions options =
            withGradients(withInputs({{"x", "[[10, 20]]"}}), sketch.graph, "layer.1, layer.bias");
        QCOMPARE(resultsOf(sketch.graph, options), "[[50]] | [[10, 20]] | [1]");
        options.settings.phase = Phase::Training;
        QCOMPARE(resultsOf(sketch.graph, options), "[[50]] | [[7.5, 26.5]] | [1]");
        TY_CONTAINS(sketch.set("layer", "bias_penalty=1").problems(), "bias_penalty needs two numbers");
    }

    void runningStatisticsRefuseAGradient() {
        const Graph graph = importText(
            "g (float[4, 1] x) => (float[4, 1] y, float[1] mean, float[1] var) <float[1] one = {1}> "
            "{ [norm] y, mean, var = BatchNormalization <training_mode = 1> (x, one, one, one, one) }");
        TY_FAILS_WITH(runOnce(graph, withGradients({}, graph, "x", "mean")),
                      "its running statistics have no gradient");
    }

    void aLayerStaysFusedWithItsActivation() {
        Sketch sketch;
        sketch.input("x", "1x8x6x6").add("conv", "Conv", "x").add("relu", "Relu", "conv").output("relu");
        Session session(sketch.graph, withGradients({}, sketch.graph, "conv.weight"));
        QCOMPARE(callsOf(session, "conv + relu"), 1);
    }
};

TY_SUITE("gradients", GradientsTest);

} // namespace ty::test

#include "gradients_test.moc"
