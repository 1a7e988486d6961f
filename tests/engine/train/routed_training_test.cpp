#include "engine/ir/bodies.h"
#include "engine/train/trainer.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>
#include <numeric>

namespace ty::test {

class RoutedTrainingTest : public QObject {
    Q_OBJECT

    static Tensor pointsOf(std::int64_t count) {
        Random random(1);
        return Tensor::generate(ElementType::F32, {count, 2}, [&](std::int64_t) {
            const double size = random.uniform(0.2, 1);
            return random.uniform(-1, 1) > 0 ? size : -size;
        });
    }

    /// The class is whether the two features have the same sign, which no one linear layer can tell.
    static DataSet quadrants(std::int64_t count) {
        const Tensor points = pointsOf(count);
        const Tensor labels = Tensor::generate(ElementType::I64, {count}, [&](std::int64_t at) {
            return points.at(2 * at) * points.at(2 * at + 1) > 0 ? 1 : 0;
        });
        DataPart part{
            {columnOf(points, "x.npy")}, columnOf(labels, "y.npy"), std::vector<std::int64_t>(count)};
        std::iota(part.samples.begin(), part.samples.end(), 0);
        return {part, part};
    }

    /// The sign of the first feature chooses between two linear layers, each with a loss.
    static Sketch twoHeads() {
        Sketch sketch;
        sketch.input("x", "Nx2").add("first", "Gather", "x", "axis=1").bind("first", 1, "i64 0");
        sketch.add("right", "Greater", "first").bind("right", 1, "0").add("gate", "Switch", "x, right");
        sketch.add("a", "Gemm", "gate:0", "units=2").add("b", "Gemm", "gate:1", "units=2");
        sketch.add("loss a", "CrossEntropyLoss", "a").add("loss b", "CrossEntropyLoss", "b", "weight=2");
        return sketch.add("merge", "Merge", "a, b").output("merge");
    }

    static Sketch experts() {
        Sketch sketch;
        sketch.input("x", "Nx2").add("router", "Gemm", "x", "units=4").add("p", "Softmax", "router");
        sketch.add("top", "TopK", "p")
            .bind("top", 1, "i64 [2]")
            .add("balance", "LoadBalanceLoss", "p, top:1");
        sketch.add("route", "Switch", "x, top:1, top", "ports=4");
        for (int port = 0; port < 4; ++port)
            sketch.add(std::format("e{}", port), "Gemm", std::format("route:{}", port), "units=2");
        return sketch.add("merge", "Merge", "e0, e1, e2, e3").output("merge");
    }

    static TrainingSettings plainSteps(std::int64_t batch, double rate) {
        return {.epochs = 1,
                .batch = batch,
                .optimizer = {.kind = OptimizerKind::Sgd, .rate = rate, .momentum = 0},
                .shuffles = false};
    }

    static Graph afterOneStep(Graph graph, const DataSet& data, const TrainingSettings& settings) {
        Trainer trainer(Task(graph, ops::LossKind::CrossEntropy), data, settings);
        trainer.step();
        trainer.applyTo(graph);
        return graph;
    }

private slots:
    void aBatchsStepIsTheMeanOfItsSamplesSteps() {
        constexpr std::int64_t count = 7;
        const Graph graph = twoHeads().graph;
        const DataSet data = quadrants(count);
        const Graph batched = afterOneStep(graph, data, plainSteps(count, 1));
        for (const char* name : {"a.weight", "b.weight", "b.bias"}) {
            std::vector<double> mean(graph.weights().at(name).tensor.size());
            for (std::int64_t sample = 0; sample < count; ++sample) {
                DataSet one = data;
                one.training.samples = {sample};
                const Tensor stepped = afterOneStep(graph, one, plainSteps(1, 1)).weights().at(name).tensor;
                for (std::int64_t at = 0; at < stepped.size(); ++at)
                    mean[at] += stepped.at(at) / count;
            }
            const Tensor& actual = batched.weights().at(name).tensor;
            QCOMPARE_LT(relativeError(actual, Tensor::fromValues(ElementType::F32, actual.extents(), mean)),
                        1e-5);
        }
    }

    void eachLossAndEachPortIsCountedAndKeptInACheckpoint() {
        const Sketch sketch = twoHeads();
        Trainer trainer(Task(sketch.graph, ops::LossKind::CrossEntropy), quadrants(64),
                        {.epochs = 20, .batch = 16, .optimizer = {.rate = 0.1}});
        while (!trainer.isDone())
            trainer.step();
        const Scratch scratch;
        writeCheckpoint(scratch / "run.checkpoint", trainer.checkpoint());
        const Epoch epoch = readCheckpoint(scratch / "run.checkpoint").history.epochs.front();
        QCOMPARE_LT(std::abs(epoch.lossParts.at("loss a") + epoch.lossParts.at("loss b") - epoch.totalLoss),
                    1e-4);
        QCOMPARE(epoch.branches.at("gate").total(), 64);

        const Evaluation test = trainer.test();
        QCOMPARE(test.batch, 16);
        QCOMPARE(test.accuracy, 1.0);
        QVERIFY(test.branches.at(sketch.id("gate")) == epoch.branches.at("gate"));
        const Tensor points = pointsOf(64);
        for (const BranchClasses& branch : test.classesByBranch) {
            QCOMPARE(branch.count(), epoch.branches.at("gate").of(branch.port));
            QCOMPARE(branch.accuracy(), 1.0);
            for (const auto& [label, cell] : branch.classes) {
                for (const std::int64_t sample : cell.firstSamples) {
                    QCOMPARE(points.at(2 * sample) > 0, branch.port == 1);
                    QCOMPARE(points.at(2 * sample) * points.at(2 * sample + 1) > 0, label == 1);
                }
            }
        }
    }

    void aFixedPortTrainsOnEverySample() {
        const Graph graph = twoHeads().set("gate", "in_training=false").graph;
        const Graph trained = afterOneStep(graph, quadrants(8), plainSteps(8, 1));
        QVERIFY(trained.weights().at("b.weight").tensor == graph.weights().at("b.weight").tensor);
        Sketch alone;
        alone.input("x", "Nx2").add("a", "Gemm", "x", "units=2").output("a");
        QCOMPARE_LT(
            relativeError(
                trained.weights().at("a.weight").tensor,
                afterOneStep(alone.graph, quadrants(8), plainSteps(8, 1)).weights().at("a.weight").tensor),
            1e-6);
    }

    void aRouterLearnsWhatItsLinearExpertsCannot() {
        Trainer trainer(Task(experts().graph, ops::LossKind::CrossEntropy), quadrants(128),
                        {.epochs = 40, .batch = 32, .optimizer = {.rate = 0.05}});
        while (!trainer.isDone())
            trainer.step();
        QVERIFY(trainer.weightsWithoutGradient().empty());
        QCOMPARE(trainer.history().epochs.back().branches.at("route").total(), 2 * 128);
        QCOMPARE_GT(trainer.test().accuracy.value_or(0), 0.97);
    }

    void aBatchNormSurvivesABranchOfOneRow() {
        Sketch sketch = twoHeads();
        sketch.add("norm", "BatchNormalization", "gate:1").wire("b", 0, "norm");
        Trainer trainer(Task(sketch.graph, ops::LossKind::CrossEntropy), quadrants(32), plainSteps(2, 0.1));
        while (!trainer.isDone())
            trainer.step();
        trainer.applyTo(sketch.graph);
        for (const double variance : valuesOf(sketch.graph.weights().at("norm.running_var").tensor))
            QVERIFY(std::isfinite(variance));
    }

    void theBalanceIsOneForEvenLoadsAndPushesAgainstTheBusiestPort() {
        Sketch sketch;
        sketch.input("x", "Nx2")
            .add("p", "Mul", "x")
            .bind("p", 1, "[1, 1]")
            .add("i", "ArgMax", "p", "axis=1");
        sketch.graph.setWeight("p.1", {literal("[1, 1]"), WeightRole::Trainable});
        sketch.add("balance", "LoadBalanceLoss", "p, i", "weight=1").add("zero", "Constant", "", "value=0");
        sketch.add("loss", "ScalarLoss", "zero").output("p");
        const auto stepOn = [&](const std::string& x) {
            const DataPart part{{columnOf(literal(x), "x.npy")}, {}, {0, 1}};
            Trainer trainer(Task(sketch.graph, ops::LossKind::CrossEntropy), {part, {}}, plainSteps(2, 1));
            const double loss = trainer.step().loss();
            Graph graph = sketch.graph;
            trainer.applyTo(graph);
            return std::format("{} {}", loss, text(graph.weights().at("p.1").tensor));
        };
        QCOMPARE(stepOn("[[0.75, 0.25], [0.25, 0.75]]"), "1 [0.5, 0.5]");
        QCOMPARE(stepOn("[[0.75, 0.25], [0.75, 0.25]]"), "1.5 [-0.5, 1]");
    }

    void anyScalarIsALossEvenInsideAModule() {
        Sketch sketch;
        sketch.input("x", "Nx2").add("m", "Module", "x");
        const std::string in = sketch.graph.node(bodyOf(sketch.graph, sketch.id("m")).inputs[0]).name;
        sketch.add("m/scaled", "Mul", in).bind("m/scaled", 1, "[3, 3]").add("m/sum", "ReduceSum", "m/scaled");
        sketch.graph.setWeight("m/scaled.1", {literal("[3, 3]"), WeightRole::Trainable});
        sketch.add("m/loss", "ScalarLoss", "m/sum", "weight=0.5").output("m");
        QCOMPARE(sketch.problems(), "");
        const DataPart part{{columnOf(literal("[[1, 2], [3, 4]]"), "x.npy")}, {}, {0, 1}};
        QCOMPARE(
            text(afterOneStep(sketch.graph, {part, {}}, plainSteps(2, 1)).weights().at("m/scaled.1").tensor),
            "[1, 0]");
        TY_CONTAINS(sketch.wire("m/loss", 0, "m/scaled").problems(), "a loss must be one number, not N×2");
    }

    void aStopBlocksTheGradientAndAStraightThroughChoicePassesIt() {
        Sketch sketch;
        sketch.input("x", "1x3").add("stop", "StopGradient", "x").add("choice", "StraightThrough", "x");
        sketch.add("y", "Mul", "choice, stop").output("y");
        QCOMPARE(
            resultsOf(sketch.graph, withGradients(withInputs({{"x", "[[1, 5, 2]]"}}), sketch.graph, "x")),
            "[[0, 5, 0]] | [[1, 5, 2]]");
    }

    void aChoiceForTheWholeBatchIsTestedOneSampleAtATime() {
        Sketch sketch = twoHeads();
        sketch.add("largest", "ReduceMax", "first").wire("right", 0, "largest");
        Task task(sketch.graph, ops::LossKind::CrossEntropy);
        const DataSet data = quadrants(8);
        QCOMPARE(batchForTests(task, task.batchesOf(data.test), 4), 1);
    }
};

TY_SUITE("routed_training", RoutedTrainingTest);

} // namespace ty::test

#include "routed_training_test.moc"
