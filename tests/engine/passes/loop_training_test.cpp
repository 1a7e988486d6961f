#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "engine/worker/live_worker.h"
#include "tests/engine/passes/loop_models.h"
#include "tests/support/allocation_count.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <regex>

namespace ty::test {

/// What a run with gradients through a Loop draws, updates, costs and shows.
class LoopTrainingTest : public QObject {
    Q_OBJECT

    /// The bytes that all steps of a run write.
    static std::int64_t bytesWritten(Session session) {
        RunTrace trace;
        session.run(0, &trace);
        const std::vector<StepInfo> steps = session.steps();
        std::int64_t bytes = 0;
        for (const StepTime& time : trace.steps) {
            for (const StepResult& result : steps[time.step].results)
                bytes += steps[time.step].kind == "input" ? 0 : time.calls * result.bytes;
        }
        return bytes;
    }

private slots:
    void eachIterationAndEachRunDrawsAnew() {
        Sketch sketch;
        sketch.input("x", "64").add("loop", "Loop", "_, _, x").bind("loop", 0, "i64 2");
        sketch.add("loop/a", "Dropout", "loop/value").add("loop/b", "Dropout", "loop/value");
        sketch.add("loop/noise", "RandomNormal", "", "shape=64");
        for (int port = 1; const std::string name : {"loop/a", "loop/b", "loop/noise"})
            sketch.add(name + " out", "BodyOutput", name).output(std::format("loop:{}", port++));
        Session session(sketch.graph, {{.phase = Phase::Training}});
        std::set<std::vector<double>> draws;
        for (int run = 0; run < 2; ++run) {
            session.run();
            for (std::size_t index = 0; index < 3; ++index) {
                const std::vector<double> both = valuesOf(session.output(index));
                draws.insert({{both.begin(), both.begin() + 64}, {both.begin() + 64, both.end()}});
            }
        }
        QCOMPARE(draws.size(), 12U);
    }

    void trainingUpdatesTheWeightsInABodyAndReadsThemAgain() {
        const Sketch sketch = cubingLoop();
        for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn}) {
            SessionOptions options =
                withGradients(withInputs({{"x", "1"}}, backend), sketch.graph, "loop/scaled.1");
            options.updatesWeights = true;
            options.sharedTraining = std::make_shared<TrainingState>();
            options.sharedTraining->optimizer = {.kind = OptimizerKind::Sgd, .rate = 0.125, .momentum = 0};
            Session session(sketch.graph, options);
            // The gradient is 3w², so w goes from 2 to 0.5, and then to 0.40625.
            for (const double weight : {2.0, 0.5, 0.40625}) {
                session.run();
                QCOMPARE(session.output(0).at(0), weight * weight * weight);
            }
        }
    }

    void statisticsAreUpdatedOnceForEachIteration() {
        for (const bool isPassedIn : {false, true}) {
            Sketch sketch;
            sketch.input("x", "2x1").add("loop", "Loop", "_, _, x").bind("loop", 0, "i64 3");
            sketch.add("loop/norm", "BatchNormalization", "loop/value", "momentum=0.5");
            sketch.add("loop/each", "BodyOutput", "loop/norm").output("loop:1");
            if (isPassedIn) {
                const NodeId port =
                    addNode(sketch.graph, builtinOperators().get("BodyInput"), "mean", sketch.id("loop"));
                sketch.graph.connect({sketch.id("loop"), 3}, Binding{"loop/norm.running_mean"});
                sketch.graph.connect({sketch.id("loop/norm"), 3}, Value{port, 0});
            }
            SessionOptions options =
                withGradients(withInputs({{"x", "[[6], [10]]"}}), sketch.graph, "x, loop/norm.weight");
            options.settings.phase = Phase::Training;
            options.sharedTraining = std::make_shared<TrainingState>();
            runOnce(sketch.graph, options);
            options.sharedTraining->applyTo(sketch.graph);
            QCOMPARE(text(sketch.graph.weights().at("loop/norm.running_mean").tensor), "[7]");
        }
    }

    void workGrowsWithTheIterationsAndNotWithTheirSquare() {
        const auto scanning = [](std::int64_t length) {
            const Graph graph = cellLoop(length).graph;
            return bytesWritten(Session(graph, withGradients({}, graph, "xs, loop/layer.weight")));
        };
        QCOMPARE_LE(scanning(200), 2 * scanning(100));
        const Graph graph = importText(std::regex_replace(appendingLoop, std::regex("real"), "float"));
        const auto listing = [&](const std::string& count) {
            return bytesWritten(Session(graph, withGradients(withInputs({{"n", count}}), graph, "x, w")));
        };
        QCOMPARE_LE(listing("i64 200"), 2 * listing("i64 100"));
    }

    void anInnerLoopAddsToTheOuterOnesGradientInPlace() {
        const auto nested = [](std::int64_t rows) {
            const Graph graph = importText(std::format(R"(
                main (float[8] x, float[{0}, 8] xs) => (float[8] y) <int64 n = {{{0}}}, int64 two = {{2}}> {{
                    y = Loop (n, , x) <body = outer (int64 i, bool go, float[8] v) => (bool go, float[8] next) {{
                        next = Loop (two, , v) <body = inner (int64 j, bool on, float[8] s) => (bool on, float[8] t) {{
                            row = Gather (xs, i)
                            t = Add (s, row)
                        }}>
                    }}>
                }})",
                                                       rows));
            return Session(graph, withGradients({}, graph, "xs"));
        };
        QCOMPARE_LE(bytesWritten(nested(200)), 2 * bytesWritten(nested(100)));
        Session session = nested(3);
        session.run();
        QCOMPARE(valuesOf(session.output(1)), std::vector<double>(24, 2));
    }

    void aSecondRunAllocatesNothing() {
        const Graph graph = cellLoop(5).graph;
        Session session(graph, withGradients({{BackendKind::Reference}}, graph, "h, xs, loop/layer.weight"));
        session.run();
        const std::int64_t before = allocationCount();
        session.run();
        QCOMPARE(allocationCount() - before, 0);
    }

    void productsRunOnTunedKernelsAndAreChargedToTheirNode() {
        const Sketch sketch = cellLoop(6, "16x32");
        SessionOptions options = withGradients({}, sketch.graph, "loop/layer.weight, loop/layer.bias");
        options.updatesWeights = true;
        Session session(sketch.graph, options);
        QCOMPARE(callsOf(session, "loop/layer backward: X"), 6);
        QCOMPARE(callsOf(session, "loop/layer backward: weight, bias"), 6);
        QCOMPARE(callsOf(session, "loop/layer update: weight"), 1);
        int products = 0;
        for (const StepInfo& step : session.steps()) {
            if (step.kind == "matmul" || step.kind == "inner_product")
                products += step.isPortable() ? 0 : 1;
        }
        QCOMPARE(products, 4); // Forward, recomputed, and the two gradients.
        const Profile profile = profileSession(session, 2, 0).profile;
        QCOMPARE(profile.loops.size(), 1U);
        QCOMPARE(profile.loops.at(sketch.id("loop")).iterations, 12);
    }

    void aValueInABodyHasTheGradientOfItsLastIteration() {
        Sketch sketch = cubingLoop();
        sketch.add("loop/aside", "Neg", "loop/value").add("loop/seen", "BodyOutput", "loop/aside");
        QCOMPARE(resultsOf(sketch.graph, withGradients(withInputs({{"x", "1"}}), sketch.graph,
                                                       "loop/value, loop/scaled, loop/aside, x")),
                 "8 | 2 | 1 | 0 | 8");
    }

    void theDebuggerStepsBackThroughEachIteration() {
        Sketch sketch = cubingLoop();
        sketch.set("x", "samples=[1]");
        LiveWorker worker;
        worker.take({.graph = sketch.graph});
        Texts gradients;
        for (std::optional<RunPosition> position = RunPosition{StepUnit::Node}; position;) {
            const LiveReply reply =
                worker.take({.capture = CaptureRequest{.stepping = StepRequest{*position}}});
            const Pause pause = reply.capture.value_or(Capture()).pause.value_or(Pause());
            QCOMPARE(pause.remark, "");
            for (const auto& [port, shown] : pause.gradients) {
                if (pause.title == "loop/scaled backward" && port == InputRef{sketch.id("loop/scaled"), 0})
                    gradients.push_back(shown);
            }
            position = pause.next;
        }
        QCOMPARE(join(gradients, " "), "2 4 8");
    }
};

TY_SUITE("loop_training", LoopTrainingTest);

} // namespace ty::test

#include "loop_training_test.moc"
