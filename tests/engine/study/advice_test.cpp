#include "engine/edit/parameters.h"
#include "engine/ops/builtin.h"
#include "engine/study/advice.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class AdviceTest : public QObject {
    Q_OBJECT

    /// From the real plan, with every step given the same time, so that no test depends on a clock.
    static Advice adviceOf(const Graph& graph, const std::string& rule, const RunSettings& settings = {},
                           double stepNs = 1e6) {
        Profile profile{.timedLatency = {.count = 1}};
        const Session session(graph, {settings});
        for (const StepInfo& step : session.steps())
            profile.steps.push_back({step, {.count = 1, .medianNs = stepNs, .runs = 1}});
        const std::vector<Advice> all = adviseOn(graph, settings, profile);
        const auto found = std::ranges::find(all, rule, &Advice::rule);
        return found == all.end() ? Advice() : *found;
    }

    static bool fires(const Graph& graph, const std::string& rule) {
        return !adviceOf(graph, rule).rule.empty();
    }

    /// The rule must fire before its remedy, and not after.
    static std::string cured(Graph graph, const std::string& rule, RunSettings settings = {},
                             double stepNs = 1e6) {
        const std::optional<Remedy> remedy = adviceOf(graph, rule, settings, stepNs).remedy;
        if (!remedy)
            return "no remedy";
        remedy->apply(graph, settings);
        fitParameters(graph, builtinOperators());
        return adviceOf(graph, rule, settings, stepNs).rule.empty() ? remedy->title : "it still fires";
    }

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

    void reorders() {
        QVERIFY(fires(convolved().add("it", "Sin", "conv").output("it").graph, "reorders"));
        QVERIFY(!fires(Sketch().input("x", "4").add("it", "Sin", "x").output("it").graph, "reorders"));
    }

    void wastedLanes() {
        QCOMPARE(
            cured(convolved("filters=34").add("next", "Conv", "conv").output("next").graph, "vector-lanes"),
            "Use 32 filters");
        // These filters are the model's classes.
        QVERIFY(fires(convolved("filters=34").output("conv").graph, "vector-lanes"));
        QCOMPARE(cured(convolved("filters=34").output("conv").graph, "vector-lanes"), "no remedy");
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

    void tinySteps() {
        const Graph graph = convolved().output("conv").graph;
        QCOMPARE(cured(graph, "tiny-steps", {.threads = 2}, 5e3), "Use one thread");
        QCOMPARE(adviceOf(graph, "tiny-steps", {.threads = 2}).rule, "");
    }

    void denormals() {
        Graph graph = convolved("filters=32; strides=2,2").output("conv").graph;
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
