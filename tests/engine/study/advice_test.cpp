#include "engine/edit/modules.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/study/advice/rewrites.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class AdviceTest : public QObject {
    Q_OBJECT

    /// From the real plan, with every step given the same time, so that no test depends on a clock.
    static std::vector<Advice> allOf(const Graph& graph, const std::string& rule,
                                     const RunSettings& settings = {}, double stepNs = 1e6) {
        Profile profile{.timedLatency = {.count = 1}};
        const Session session(graph, {settings});
        for (const StepInfo& step : session.steps())
            profile.steps.push_back({step, {.count = 1, .medianNs = stepNs, .runs = 1}});
        std::vector<Advice> all = adviseOn(graph, settings, profile);
        std::erase_if(all, [&](const Advice& advice) { return advice.rule != rule; });
        return all;
    }

    /// The rule's first advice that has a remedy, or else its first.
    static Advice adviceOf(const Graph& graph, const std::string& rule, const RunSettings& settings = {},
                           double stepNs = 1e6) {
        std::vector<Advice> all = allOf(graph, rule, settings, stepNs);
        std::ranges::stable_partition(all, [](const Advice& advice) { return advice.remedy.has_value(); });
        return all.empty() ? Advice() : all.front();
    }

    static double stakeOf(const Graph& graph, const std::string& rule) {
        double totalNs = 0;
        for (const Advice& advice : allOf(graph, rule))
            totalNs += advice.atStakeNs;
        return totalNs;
    }

    static bool fires(const Graph& graph, const std::string& rule) {
        return !adviceOf(graph, rule).rule.empty();
    }

    static Graph remedied(Graph graph, const std::string& rule) {
        RunSettings settings;
        if (const std::optional<Remedy> remedy = adviceOf(graph, rule).remedy)
            remedy->apply(graph, settings);
        return graph;
    }

    /// The rule must fire before its remedy, and not after.
    static std::string cured(Graph graph, const std::string& rule, RunSettings settings = {},
                             double stepNs = 1e6) {
        const std::optional<Remedy> remedy = adviceOf(graph, rule, settings, stepNs).remedy;
        if (!remedy)
            return "no remedy";
        remedy->apply(graph, settings);
        return adviceOf(graph, rule, settings, stepNs).rule.empty() ? remedy->title : "it still fires";
    }

    static Tensor resultOf(const Graph& graph) { return runOnce(graph).at(0); }

    /// The remedy's title, if it leaves less at stake and the answers as they were. It must do so as well
    /// when each node is in a group of its own.
    static std::string relieved(const Sketch& sketch, const std::string& rule) {
        Graph flat = sketch.graph;
        Random random(1);
        disturbVectors(flat, random);
        Graph grouped = flat;
        for (const Node& node : flat.nodes()) {
            if (!node.is(own::input) && !node.is(own::output))
                groupNodes(grouped, {node.id});
        }
        std::string title;
        for (const Graph& graph : {grouped, flat}) {
            const Advice advice = adviceOf(graph, rule);
            if (!advice.remedy)
                return advice.rule.empty() ? "it does not fire" : "no remedy";
            const Graph edited = reopened(remedied(graph, rule));
            if (const double error = relativeError(resultOf(edited), resultOf(graph)); !(error < 1e-5))
                return std::format("an error of {}", error);
            if (stakeOf(edited, rule) >= stakeOf(graph, rule))
                return "as much is at stake after " + advice.remedy->title;
            title = advice.remedy->title;
        }
        return title;
    }

    /// Its tensors are too large for a core's cache.
    static Sketch large() { return convolved("filters=32", "1x16x96x96"); }

    static Sketch convolved(const std::string& attributes = "filters=32",
                            const std::string& shape = "1x16x12x12") {
        return Sketch().input("x", shape).add("conv", "Conv", "x", attributes);
    }

private slots:
    void whatIsSwitchedOff() {
        RunSettings settings;
        settings.optimisations.switchOff("fusion");
        QCOMPARE(cured(convolved().output("conv").graph, "switched-off", settings), "Use every optimisation");
    }

    void largeLayersInF32() {
        QCOMPARE(cured(convolved("filters=64", "1x64x28x28").output("conv").graph, "wide-arithmetic"),
                 "Multiply in int8");
        QVERIFY(!fires(convolved().output("conv").graph, "wide-arithmetic"));
    }

    void aSlowKernelComesWithItsCause() {
        TY_CONTAINS(
            adviceOf(convolved().add("it", "LRN", "conv", "size=4").output("it").graph, "slow-kernel").reason,
            "an even size");
        TY_CONTAINS(
            adviceOf(Sketch().input("x", "4", "f64").add("it", "Relu", "x").output("it").graph, "slow-kernel")
                .reason,
            "It gives f64");
        QVERIFY(!fires(convolved().add("it", "Relu", "conv").output("it").graph, "slow-kernel"));
    }

    void otherTypesAreComputedInF32() {
        const std::string title = "Compute in f32, which holds seven digits";
        QCOMPARE(relieved(Sketch()
                              .input("x", "8x64", "f64")
                              .add("a", "Gemm", "x")
                              .add("relu", "Relu", "a")
                              .add("turn", "Transpose", "relu", "perm=1,0")
                              .add("b", "Gemm", "turn")
                              .add("tanh", "Tanh", "b")
                              .output("tanh"),
                          "slow-kernel"),
                 title);
        // The first Cast rounds and the Div truncates, so both must stay in integers.
        const Sketch whole = Sketch()
                                 .input("x", "64x64")
                                 .add("wide", "Mul", "x")
                                 .bind("wide", 1, "50.0")
                                 .add("whole", "Cast", "wide", "to=7")
                                 .add("square", "Mul", "whole, whole")
                                 .add("sum", "Add", "square, whole")
                                 .add("less", "Sub", "sum, square")
                                 .add("size", "Abs", "less")
                                 .add("third", "Div", "size")
                                 .bind("third", 1, "i64 3")
                                 .output("third");
        QCOMPARE(relieved(whole, "slow-kernel"), title);
    }

    void aLoopKeepsThePrecisionThatItConvergesIn() {
        const Graph graph =
            loadModel(TENSORYARD_SOURCE_DIR "/resources/examples/loop.tyard", builtinOperators()).graph;
        QVERIFY(fires(graph, "slow-kernel"));
        QCOMPARE(cured(graph, "slow-kernel"), "no remedy");
    }

    void zerosArePaddedByTheConvolution() {
        const auto padded = [](const std::string& attributes, const std::string& pads) {
            return Sketch()
                .input("x", "1x16x12x12")
                .add("pad", "Pad", "x", attributes)
                .bind("pad", 1, pads)
                .add("conv", "Conv", "pad", "strides=2,2; auto_pad=NOTSET; pads=1,0,1,0")
                .output("conv");
        };
        QCOMPARE(relieved(padded("", "i64 [0, 1, 2, 3]"), "slow-kernel"),
                 "Let the convolution do the padding");
        QCOMPARE(relieved(padded("mode=reflect", "i64 [0, 1, 2, 3]"), "slow-kernel"), "no remedy");
        QCOMPARE(relieved(padded("", "i64 [0, -1, 2, 3]"), "slow-kernel"), "no remedy");
    }

    void anAverageWithoutPaddingNeedNotCountIt() {
        const auto pooled = [](const std::string& attributes) {
            return convolved()
                .add("it", "AveragePool", "conv", attributes + "; ceil_mode=1; count_include_pad=1")
                .output("it");
        };
        QCOMPARE(relieved(pooled("kernel_shape=3,3; strides=2,2"), "slow-kernel"),
                 "Stop counting padding, of which there is none");
        QCOMPARE(relieved(pooled("kernel_shape=3,3; strides=2,2; pads=1,1,1,1"), "slow-kernel"), "no remedy");
    }

    void normsAreSpelledOut() {
        for (const char* op : {"ReduceL1", "ReduceL2", "ReduceSumSquare"})
            QCOMPARE(relieved(convolved().add("it", op, "conv").bind("it", 1, "i64 [2, 3]").output("it"),
                              "slow-kernel"),
                     "Compute it from a plain sum");
        QCOMPARE(
            relieved(
                Sketch().input("x", "8x64").add("it", "ReduceL2", "x").bind("it", 1, "i64 [1]").output("it"),
                "slow-kernel"),
            "Compute it from a plain sum");
    }

    void aShortAxisIsAddedInSlices() {
        const Sketch sketch = Sketch()
                                  .input("x", "2x3x32x12x12")
                                  .add("a", "Relu", "x")
                                  .add("it", "ReduceSum", "a", "keepdims=0")
                                  .bind("it", 1, "i64 [1]")
                                  .output("it");
        advising::GraphEditor editor(sketch.graph);
        QVERIFY(editor.attempt(advising::addSlices, sketch.id("it")));
        QVERIFY(editor.graph().nodesOf("ReduceSum").empty());
        QVERIFY(relativeError(resultOf(editor.graph()), resultOf(sketch.graph)) < 1e-6);
    }

    void anEvenWindowIsWidened() {
        const Graph graph = convolved().add("it", "LRN", "conv", "size=4").output("it").graph;
        const Advice advice = adviceOf(graph, "slow-kernel");
        QVERIFY(advice.remedy && advice.remedy->reach == RemedyReach::Retraining);
        QCOMPARE(*attributeOf<std::int64_t>(*remedied(graph, "slow-kernel").findNode("it"), "size"), 5);
    }

    void anOutputIsGivenInTheOrderThatItIsComputed() {
        const Sketch sketch = convolved().add("it", "Sin", "conv");
        const Graph graph = Sketch(sketch).output("it").graph;
        QVERIFY(stakeOf(remedied(graph, "reorders"), "reorders") < stakeOf(graph, "reorders"));
        QCOMPARE(
            resultOf(remedied(graph, "reorders")),
            resultOf(Sketch(sketch).add("last", "Transpose", "it", "perm=0,2,3,1").output("last").graph));
        QVERIFY(!fires(Sketch().input("x", "4").add("it", "Sin", "x").output("it").graph, "reorders"));
    }

    void aFlattenKeepsTheLayout() {
        const Sketch flat = convolved("filters=32", "2x16x5x7").add("flat", "Flatten", "conv");
        const std::string title = "Flatten with the channels last, and reorder the next layer's weights";
        QCOMPARE(relieved(Sketch(flat).add("dense", "Gemm", "flat").output("dense"), "reorders"), title);
    }

    void aNodeRunsWithItsChannelsLast() {
        QCOMPARE(
            relieved(convolved().add("it", "ArgMax", "conv", "axis=1; keepdims=0").output("it"), "reorders"),
            "Run it with the channels last");
    }

    void wastedLanes() {
        Graph graph = convolved("filters=34").add("next", "Conv", "conv").output("next").graph;
        // Two filters do nothing, so the answers stay as they are if the other weights do.
        const Tensor weights = graph.weights().at("conv.weight").tensor;
        graph.setWeight("conv.weight",
                        {Tensor::generate(ElementType::F32, weights.extents(),
                                          [&](std::int64_t at) {
                                              const std::int64_t filter = at / (weights.size() / 34);
                                              return filter == 3 || filter == 20 ? 0 : 2 * weights.at(at);
                                          }),
                         WeightRole::Trainable});
        QCOMPARE(cured(graph, "vector-lanes"), "Keep the 32 most important filters");
        QVERIFY(relativeError(resultOf(remedied(graph, "vector-lanes")), resultOf(graph)) < 1e-5);
        // These filters are the model's classes.
        const Advice classes = adviceOf(convolved("filters=34").output("conv").graph, "vector-lanes");
        TY_CONTAINS(classes.reason, "It cannot be narrowed");
        TY_CONTAINS(classes.describeAction({}), "What you can do: When you next design it");
    }

    void aBlockedFusion() {
        QCOMPARE(
            cured(convolved().add("relu", "Relu", "conv").output("relu").add("peek", "Output", "conv").graph,
                  "blocked-fusion"),
            "Remove the output peek");
    }

    void memoryBoundChains() {
        const auto dense = [](const std::string& shape) {
            return convolved("filters=32", shape)
                .add("both", "Concat", "x, conv", "axis=1")
                .add("norm", "BatchNormalization", "both")
                .output("norm")
                .graph;
        };
        QVERIFY(fires(dense("1x16x96x96"), "memory-bound"));
        QVERIFY(!fires(dense("1x16x12x12"), "memory-bound"));
    }

    void anUnfusedActivationMovesBehindItsPool() {
        const auto shared = [](const std::string& op) {
            return convolved()
                .add("it", op, "conv")
                .add("pool", "MaxPool", "it")
                .add("mean", "AveragePool", "conv")
                .add("sum", "Add", "pool, mean")
                .output("sum");
        };
        QCOMPARE(relieved(shared("Relu"), "blocked-fusion"), "Pool before the activation");
        // It falls below zero, so it would pick other values.
        QCOMPARE(relieved(shared("HardSwish"), "blocked-fusion"), "no remedy");
    }

    void aQuickLayerIsComputedForEachReader() {
        const Graph graph = convolved()
                                .add("it", "Gelu", "conv")
                                .add("next", "Conv", "it", "filters=32")
                                .add("sum", "Add", "next, conv")
                                .output("sum")
                                .graph;
        Profile profile{.timedLatency = {.count = 1}};
        const Session session(graph, {});
        for (const StepInfo& step : session.steps())
            profile.steps.push_back({step, {.count = 1, .medianNs = step.kind == "eltwise" ? 9e6 : 1e6}});
        const Advice advice = adviseOn(graph, {}, profile).at(0);
        Graph edited = graph;
        RunSettings settings;
        if (advice.remedy)
            advice.remedy->apply(edited, settings);
        QVERIFY(fires(graph, "blocked-fusion") && !fires(edited, "blocked-fusion"));
        QVERIFY(relativeError(resultOf(edited), resultOf(graph)) < 1e-5);
    }

    void aNormAndAnActivationMoveUpToTheirLayers() {
        const std::string title = "Move the activation or norm up to the layer before it";
        QCOMPARE(relieved(large()
                              .add("other", "Conv", "x", "filters=16")
                              .add("both", "Concat", "conv, other", "axis=1")
                              .add("norm", "BatchNormalization", "both")
                              .add("relu", "Relu", "norm")
                              .add("pool", "AveragePool", "relu")
                              .output("pool"),
                          "memory-bound"),
                 title);
        const auto pooled = [](const std::string& op) {
            return large().add("pool", "MaxPool", "conv", "strides=1,1").add("it", op, "pool").output("it");
        };
        QCOMPARE(relieved(pooled("Relu"), "memory-bound"), title);
        QCOMPARE(relieved(pooled("Gelu"), "memory-bound"), "no remedy");
    }

    void aNormAfterASumBecomesPartOfIt() {
        const Sketch sketch = Sketch()
                                  .input("x", "1x32x96x96")
                                  .add("sum", "Add", "x, x")
                                  .add("norm", "BatchNormalization", "sum")
                                  .output("norm");
        QCOMPARE(relieved(sketch, "memory-bound"), "Turn the batch norm into a Mul and an Add");
    }

    void oneOfAModulesInstancesIsLeftAlone() {
        Sketch sketch =
            large().add("pool", "MaxPool", "conv", "strides=1,1").add("it", "Relu", "pool").output("it");
        const NodeId module = groupNodes(sketch.graph, {sketch.id("it")});
        nameModule(sketch.graph, module, "Block");
        QVERIFY(adviceOf(sketch.graph, "memory-bound").remedy);
        addInstance(sketch.graph, builtinOperators(), module);
        sketch.graph.connect({instancesOf(sketch.graph, "Block").back(), 0}, Value{sketch.id("x"), 0});
        QCOMPARE(cured(sketch.graph, "memory-bound"), "no remedy");
    }

    void aRemedyThatIsSlowerOrFailsIsNotOffered() {
        const Advice advice{.suggestion = "Wait.", .remedy = Remedy{"Hurry"}};
        const auto timed = [](TimeRatio time) { return RemedyTrial{Comparison{.time = time}}; };
        TY_CONTAINS(advice.describeAction({}), "Remedy: Hurry");
        TY_CONTAINS(advice.describeAction(timed({0.9, 0.8, 1.1})), "Remedy: Hurry");
        for (const RemedyTrial& trial : {timed({1.3, 1.2, 1.4}), timed({1.1, 0.9, 1.3}),
                                         RemedyTrial{.failure = "it does not compile"}}) {
            QCOMPARE(advice.describeAction(trial), "What you can do: Wait.");
            TY_CONTAINS(trial.describe("Hurry").at(0), "is not offered");
        }
    }

    void tinySteps() {
        const Graph graph = convolved().output("conv").graph;
        QCOMPARE(cured(graph, "tiny-steps", {.threads = 2}, 5e3), "Use one thread");
        QCOMPARE(adviceOf(graph, "tiny-steps", {.threads = 2}).rule, "");
    }

    void denormals() {
        // So few filters are left to oneDNN. The native kernels treat denormals as zero.
        Graph graph = convolved("filters=8; strides=2,2").output("conv").graph;
        const Extents extents = graph.weights().at("conv.weight").tensor.extents();
        graph.setWeight("conv.weight", {Tensor::generate(ElementType::F32, extents, [](std::int64_t at) {
                            return at % 3 == 0 ? 1e-40 : 0.1;
                        })});
        QCOMPARE(cured(graph, "denormals"), "Set them to zero");
    }
};

TY_SUITE("advice", AdviceTest);

} // namespace ty::test

#include "advice_test.moc"
