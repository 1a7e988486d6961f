#include "engine/backends/cpu/device.h"
#include "engine/ops/builtin.h"
#include "engine/worker/live_worker.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class PhasesTest : public QObject {
    Q_OBJECT

    static Sketch network() {
        Sketch sketch;
        sketch.input("x", "4x3x6x6")
            .add("conv", "Conv", "x")
            .add("norm", "BatchNormalization", "conv")
            .add("relu", "Relu", "norm");
        return sketch.add("alone", "BatchNormalization", "relu")
            .add("drop", "Dropout", "alone")
            .output("drop");
    }

private slots:
    void togglingCreatesNoPrimitiveAfterTheFirstUseOfEachPhase() {
        const SessionOptions options{.sharedBackend = cpu::makeBackend()};
        Session session(network().graph, options);
        session.run();
        const std::int64_t forInference = options.sharedBackend->primitivesCreated();
        session.setPhase(Phase::Training);
        session.run();
        const std::int64_t forBoth = options.sharedBackend->primitivesCreated();
        QCOMPARE_GT(forBoth, forInference);
        for (const Phase phase : {Phase::Inference, Phase::Training, Phase::Inference, Phase::Training}) {
            session.setPhase(phase);
            session.run();
        }
        QCOMPARE(options.sharedBackend->primitivesCreated(), forBoth);
    }

    void inferenceAfterTrainingUsesTheNewStatisticsWhereItIsFusedToo() {
        const Graph graph = network().graph;
        Session session(graph, {});
        session.run();
        const Tensor before = session.output(0);
        session.setPhase(Phase::Training);
        session.run();
        session.run();
        session.setPhase(Phase::Inference);
        session.run();
        QCOMPARE(stepsOfKind(session, "convolution"), "conv + norm + relu");

        Graph trained = graph;
        session.training().applyTo(trained);
        QCOMPARE_GT(relativeError(session.output(0), before), 0.01);
        QCOMPARE_LT(relativeError(session.output(0), runOnce(trained, {{BackendKind::Reference}})[0]), 1e-5);
    }

    void profilingTheTrainingPhaseChangesNoWeightOfTheModel() {
        const Graph graph = network().graph;
        const Graph copy = reopened(graph);
        Session session(graph, {{.phase = Phase::Training}});
        profileSession(session, 3, 0);
        QCOMPARE_GT(session.training().updates, 0U);
        QCOMPARE(graph.weights(), copy.weights());
    }

    void lookingChangesNoStatisticAndRepeatsItsMask() {
        Session session(network().graph, {{.phase = Phase::Training}});
        session.inspect(0);
        const Tensor first = session.output(0);
        session.inspect(0);
        QCOMPARE(session.output(0), first);
        QCOMPARE(session.training().updates, 0U);
    }

    void dropoutFollowsThePhase() {
        for (const auto& [scale, survivor, inferred] : {std::tuple{1, 4.0, 3.0}, {0, 3.0, 2.25}}) {
            Sketch sketch;
            sketch.input("x", "4000")
                .add("drop", "Dropout", "x", std::format("scale={}", scale))
                .bind("drop", 1, "0.25")
                .output("drop");
            SessionOptions options;
            options.inputs.tensors["x"] =
                Tensor::fromValues(ElementType::F32, {4000}, std::vector(4000, 3.0));
            Session session(sketch.graph, options);
            session.run();
            QCOMPARE(std::ranges::count(valuesOf(session.output(0)), inferred), 4000);
            session.setPhase(Phase::Training);
            session.run();
            const std::vector<double> values = valuesOf(session.output(0));
            QCOMPARE(std::ranges::count(values, 0.0) + std::ranges::count(values, survivor), 4000);
            QCOMPARE_LT(std::abs(std::ranges::count(values, 0.0) - 1000), 110); // Four standard deviations.
        }
    }

    void aNodeTellsThePhaseAndASwitchCanIgnoreItsPredicate() {
        Sketch sketch;
        sketch.input("x", "scalar")
            .input("p", "scalar", "bool")
            .add("phase", "IsTraining", "")
            .add("gate", "Switch", "x, p", "in_training=true");
        sketch.add("merge", "Merge", "gate:0, gate:1").output("phase").output("merge:1");
        SessionOptions options = withInputs({{"p", "false"}});
        QCOMPARE(resultsOf(sketch.graph, options), "false | i64 0");
        options.settings.phase = Phase::Training;
        QCOMPARE(resultsOf(sketch.graph, options), "true | i64 1");
    }

    void statisticsMoveOnlyWhenTheirNodeRuns() {
        Sketch sketch;
        sketch.input("x", "2x1")
            .input("p", "scalar", "bool")
            .add("gate", "Switch", "x, p")
            .add("loop", "Loop", "_, _, gate:1")
            .bind("loop", 0, "i64 2");
        sketch.add("loop/norm", "BatchNormalization", "loop/value", "momentum=0.5")
            .add("loop/each", "BodyOutput", "loop/norm");
        sketch.add("merge", "Merge", "gate:0, loop:0").output("merge");
        for (const auto& [predicate, mean] : {std::pair{"false", "[0]"}, {"true", "[3]"}}) {
            SessionOptions options = withInputs({{"x", "[[2], [6]]"}, {"p", predicate}});
            options.settings.phase = Phase::Training;
            Session session(sketch.graph, options);
            session.run();
            Graph trained = sketch.graph;
            session.training().applyTo(trained);
            QCOMPARE(text(trained.weights().at("loop/norm.running_mean").tensor), mean);
        }
    }

    void theWorkerKeepsBothPhasesUntilItIsToldToReset() {
        LiveWorker worker;
        const Graph graph = network().graph;
        const auto planFor = [&](Phase phase, std::int64_t resets = 0) {
            return worker
                .take({.graph = graph, .settings = {.run = {.phase = phase}, .statisticsResets = resets}})
                .plan.value_or(PlanFacts());
        };
        QVERIFY(!planFor(Phase::Inference).hasOwnStatistics);
        QCOMPARE_GT(planFor(Phase::Training).primitivesCreated, 0);
        const PlanFacts again = planFor(Phase::Inference);
        QVERIFY(again.hasOwnStatistics);
        QCOMPARE(again.primitivesCreated + planFor(Phase::Training).primitivesCreated, 0);
        QVERIFY(!planFor(Phase::Inference, 1).hasOwnStatistics);
    }
};

TY_SUITE("phases", PhasesTest);

} // namespace ty::test

#include "phases_test.moc"
