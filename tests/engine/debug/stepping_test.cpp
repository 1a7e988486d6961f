#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/worker/live_worker.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class SteppingTest : public QObject {
    Q_OBJECT

    static Sketch fused() {
        return Sketch()
            .input("x", "1x3x8x8")
            .add("conv", "Conv", "x", "filters=4")
            .add("relu", "Relu", "conv")
            .add("pool", "MaxPool", "relu")
            .output("pool");
    }

    static std::vector<Pause> allPauses(const Graph& graph, std::int64_t sample) {
        LiveWorker worker;
        worker.take({.graph = graph});
        std::vector<Pause> pauses;
        for (std::optional<RunPosition> position = RunPosition{StepUnit::Node}; position;
             position = pauses.back().next) {
            const LiveReply reply = worker.take(
                {.capture = CaptureRequest{.sample = sample, .stepping = StepRequest{*position}}});
            pauses.push_back(reply.capture.value_or(Capture()).pause.value_or(Pause()));
        }
        return pauses;
    }

    template <class Key>
    static std::string listed(const Graph& graph, const std::vector<Printed<Key>>& printed) {
        return join(printed, " ", [&](const Printed<Key>& each) {
            return graph.node(each.key.node).name +
                   (each.key.port == 0 ? "" : std::format(":{}", each.key.port)) + "=" + each.text;
        });
    }

    static BreakpointHit firstHit(const Graph& graph, const Breakpoints& breakpoints,
                                  const LiveSettings& settings = {}) {
        return LiveWorker()
            .take({.graph = graph,
                   .settings = settings,
                   .budgetNs = 60'000'000'000,
                   .search = BreakpointSearch{breakpoints}})
            .hit.value_or(BreakpointHit());
    }

private slots:
    void everyValueIsTheReferencesWhateverFusionAndLayoutsDid() {
        for (int seed = 0; seed < 12; ++seed) {
            const Graph graph = randomGraph(seed);
            CaptureRequest request;
            SessionOptions options{.settings = {BackendKind::Reference}, .asFarAsValid = true};
            for (const Node& node : graph.nodes()) {
                if (node.outputCount() > 0) {
                    options.taps.push_back({node.id, 0});
                    request.watches.push_back({0, {options.taps.back()}});
                }
            }
            const LiveReply reply = LiveWorker().take({.graph = graph, .fetch = request});
            Session reference(graph, options);
            reference.run();
            QCOMPARE(reply.fetched.size(), options.taps.size());
            std::size_t output = reference.outputs().size() - options.taps.size();
            for (const std::optional<Tensor>& fetched : reply.fetched) {
                const std::optional<Tensor> expected = reference.findOutput(output++);
                QCOMPARE(fetched.has_value(), expected.has_value());
                if (fetched && expected)
                    QCOMPARE_LE(relativeError(*fetched, *expected), 1e-4);
            }
        }
    }

    void lookingChangesNoStepOfTheTimedPlan() {
        const Sketch sketch = fused();
        LiveWorker worker;
        const std::optional<PlanFacts> plan = worker.take({.graph = sketch.graph, .maxRuns = 2}).plan;
        QCOMPARE(std::ranges::count(plan.value_or(PlanFacts()).steps, "conv + relu", &StepInfo::title), 1);
        const LiveReply reply =
            worker.take({.capture = CaptureRequest{.watches = {{1, {Value{sketch.id("conv"), 0}}}}}});
        QVERIFY(!reply.plan && reply.samples.size() == 0);
        QCOMPARE_LT(reply.capture.value_or(Capture())
                        .watchResults.at(0)
                        .digest.value_or(TensorDigest())
                        .statistics.min,
                    0);
    }

    void primitivesStepInThePlansOrderAndLaterValuesAreNotThereYet() {
        const Sketch sketch = fused();
        LiveWorker worker;
        const PlanFacts plan = worker.take({.graph = sketch.graph, .maxRuns = 2}).plan.value_or(PlanFacts());
        std::optional<RunPosition> position = RunPosition();
        for (const StepInfo& step : plan.steps) {
            const CaptureRequest request{.watches = {{1, {Value{sketch.id("pool"), 0}}}},
                                         .stepping = StepRequest{position.value_or(RunPosition())}};
            const Capture capture = worker.take({.capture = request}).capture.value_or(Capture());
            const Pause pause = capture.pause.value_or(Pause());
            QCOMPARE(pause.title, step.title());
            if (step.kind == "convolution")
                QVERIFY(!capture.watchResults.at(0).digest);
            if (step.kind == "pooling")
                QVERIFY(capture.watchResults.at(0).digest);
            position = pause.next;
        }
        QVERIFY(!position);
    }

    void nodesStepForwardAndThenBackwardThroughTheTakenBranch() {
        const Graph graph =
            loadModel(examplePath().parent_path() / "back-propagation.tyard", builtinOperators()).graph;
        const std::vector<Pause> high = allPauses(graph, 0);
        QCOMPARE(listed(graph, high.back().values),
                 "x=2 scaled=3 positive=true route:1=3 square=9 either=9 either:1=1 total=12");
        QCOMPARE(listed(graph, high.back().sums), "scaled=7 route:1=6");
        TY_CONTAINS(listed(graph, high.back().gradients), "scaled:1=14");
        TY_CONTAINS(listed(graph, high.back().gradients), "scaled=10.5");
        QVERIFY(
            std::ranges::none_of(high, [](const Pause& pause) { return pause.title.starts_with("leak"); }));
        for (std::size_t index = 1; index < high.size(); ++index)
            QCOMPARE(high[index].previous, high[index - 1].position);

        const std::vector<Pause> low = allPauses(graph, 1);
        QCOMPARE(listed(graph, low.back().sums), "scaled=1.5");
        TY_CONTAINS(listed(graph, low.back().gradients), "scaled:1=-4.5");
    }

    void theFirstNanIsBlamedOnTheNodeThatMadeIt() {
        Sketch sketch;
        sketch.add("x", "Input", "", "shape=2; samples=[1, 2, 3, 4, 5, -6]")
            .add("root", "Sqrt", "x")
            .add("after", "Tanh", "root")
            .output("after");
        const BreakpointHit hit = firstHit(sketch.graph, {{}, NonFiniteBreakpoint::NanOrInfinity});
        QCOMPARE(std::tuple(hit.sample, hit.node), std::tuple(2, sketch.id("root")));
        QCOMPARE(hit.cause, "root made 1 NaN. All that it read was finite.");
    }

    void aNanThatFusionWouldHideIsFound() {
        Sketch sketch = fused();
        sketch.bind("conv", 2, "[0, nan, 0, 0]");
        const BreakpointHit hit = firstHit(sketch.graph, {{}, NonFiniteBreakpoint::Nan});
        QCOMPARE(hit.node, sketch.id("conv"));
        TY_CONTAINS(hit.cause, "conv made 64 NaN. Its weight");
    }

    void infinitiesCanBeLetPass() {
        Sketch sketch;
        sketch.add("x", "Input", "", "shape=1; samples=[0]")
            .add("log", "Log", "x")
            .add("gap", "Sub", "log, log")
            .output("gap");
        QCOMPARE(firstHit(sketch.graph, {{}, NonFiniteBreakpoint::NanOrInfinity}).node, sketch.id("log"));
        QCOMPARE(firstHit(sketch.graph, {{}, NonFiniteBreakpoint::Nan}).cause,
                 "gap made 1 NaN. It read 2 infinite values.");
    }

    void aNanInTheBackwardPassIsFoundWhenThatIsTimed() {
        Sketch sketch;
        sketch.add("x", "Input", "", "shape=1; samples=[0]").add("root", "Sqrt", "x").output("root");
        const Breakpoints breakpoints{{}, NonFiniteBreakpoint::NanOrInfinity};
        QCOMPARE(firstHit(sketch.graph, breakpoints).cause, "");
        TY_CONTAINS(firstHit(sketch.graph, breakpoints, {.timesBackward = true}).cause,
                    "The backward step of root made");
    }

    void aBreakpointOnABranchWaitsForASampleThatTakesIt() {
        const Graph graph =
            loadModel(examplePath().parent_path() / "back-propagation.tyard", builtinOperators()).graph;
        const BreakpointHit hit = firstHit(graph, {{graph.findNode("leak")->id}});
        QCOMPARE(std::tuple(hit.sample, hit.cause), std::tuple(1, "Breakpoint at leak."));
    }
};

TY_SUITE("stepping", SteppingTest);

} // namespace ty::test

#include "stepping_test.moc"
