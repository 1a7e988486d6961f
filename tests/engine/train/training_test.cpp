#include "engine/core/random.h"
#include "engine/edit/parameters.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/train/preparation.h"
#include "engine/train/trainer.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>
#include <numeric>

namespace ty::test {

class TrainingTest : public QObject {
    Q_OBJECT

    static DataSet dataOf(const Tensor& inputs, const Tensor& labels) {
        DataPart part{{columnOf(inputs, "x.npy")},
                      columnOf(labels, "y.npy"),
                      std::vector<std::int64_t>(inputs.extents()[0])};
        std::iota(part.samples.begin(), part.samples.end(), 0);
        return {part, part};
    }

    /// A picture's class is the row that is bright.
    static DataSet stripes(std::int64_t count = 50) {
        Random random(1);
        return dataOf(Tensor::generate(ElementType::F32, {count, 1, 4, 4},
                                       [&](std::int64_t at) {
                                           return random.uniform(0, 0.5) +
                                                  (at % 16 / 4 == at / 16 % 3 ? 1 : 0);
                                       }),
                      Tensor::generate(ElementType::I64, {count}, [](std::int64_t at) { return at % 3; }));
    }

    static Sketch smallCnn() {
        Sketch sketch;
        sketch.input("x", "Nx1x4x4")
            .add("conv", "Conv", "x", "filters=4")
            .add("norm", "BatchNormalization", "conv");
        sketch.add("relu", "Relu", "norm").add("pool", "MaxPool", "relu").add("flat", "Flatten", "pool");
        sketch.add("drop", "Dropout", "flat").add("dense", "Gemm", "drop", "units=3");
        return sketch.add("scores", "Softmax", "dense").add("y", "Output", "scores");
    }

    static Trainer trainerOf(const Graph& graph, const DataSet& data, const TrainingSettings& settings) {
        return {Task(graph, ops::LossKind::CrossEntropy), data, settings};
    }

    static Graph finish(Trainer&& trainer, Graph graph) {
        while (!trainer.isDone())
            trainer.step();
        trainer.applyTo(graph);
        return graph;
    }

    static Graph trained(const Graph& graph, const DataSet& data, const TrainingSettings& settings) {
        return finish(trainerOf(graph, data, settings), graph);
    }

    static Tensor weightOf(const Graph& graph, const std::string& name) {
        return graph.weights().at(name).tensor;
    }

    /// Its prediction is its weight, since its input is one.
    static Sketch bare(const std::string& values, const std::string& activation, const std::string& loss) {
        Sketch sketch;
        sketch.input("x", "Nx1").add("product", "Mul", "x").bind("product", 1, values);
        sketch.graph.setWeight("product.1", {literal(values), WeightRole::Trainable});
        return sketch.add("prediction", activation, "product")
            .add("loss", loss, "prediction")
            .output("prediction");
    }

private slots:
    void eachLossHasItsValueAndGradient() {
        struct Case {
            const char* values;
            const char* activation;
            const char* loss;
            const char* label;
            double expected;
            double slope;
        };
        const double first = std::exp(1) / (std::exp(1) + std::exp(3));
        const double yes = 1 / (1 + std::exp(-1));
        for (const Case& given : std::vector<Case>{
                 {"[1, 3]", "Identity", "CrossEntropyLoss", "[0]", -std::log(first), first - 1},
                 {"[1, 3]", "Softmax", "CrossEntropyLoss", "[0]", -std::log(first), first - 1},
                 {"[1, 3]", "LogSoftmax", "CrossEntropyLoss", "[[0, 1]]", -std::log(1 - first), first},
                 {"[0, 200]", "Softmax", "CrossEntropyLoss", "[0]", 200, -1},
                 {"[1]", "Identity", "BinaryCrossEntropyLoss", "[0]", -std::log(1 - yes), yes},
                 {"[1]", "Sigmoid", "BinaryCrossEntropyLoss", "[1]", -std::log(yes), yes - 1},
                 {"[1, 3]", "Identity", "MeanSquaredLoss", "[[4, 2]]", 5, -3},
                 {"[1, 3]", "Identity", "MeanAbsoluteLoss", "[[4, 2]]", 2, -0.5}}) {
            Graph graph = bare(given.values, given.activation, given.loss).graph;
            Trainer trainer = trainerOf(graph, dataOf(literal("[[1]]"), literal(given.label)),
                                        {.optimizer = {OptimizerKind::Sgd, 1}});
            trainer.step();
            trainer.applyTo(graph);
            QVERIFY2(std::abs(trainer.history().losses[0] - given.expected) < 1e-5, given.loss);
            QVERIFY2(std::abs(literal(given.values).at(0) - weightOf(graph, "product.1").at(0) -
                              given.slope) < 1e-5,
                     given.loss);
        }
    }

    /// The gradient is 1 in each of the two steps, from a weight of 10.
    void eachOptimiserTakesItsSteps() {
        const auto after = [](Optimizer optimizer, RateSchedule schedule = RateSchedule::Constant) {
            const Graph graph =
                trained(bare("[10]", "Identity", "MeanAbsoluteLoss").graph,
                        dataOf(literal("[[1]]"), literal("[-99]")),
                        {.epochs = 2, .optimizer = optimizer, .schedule = schedule, .stepEpochs = 1});
            return std::round(weightOf(graph, "product.1").at(0) * 1e4) / 1e4;
        };
        QCOMPARE(after({OptimizerKind::Sgd, 1, 0.5}), 10 - 1 - 1.5);
        QCOMPARE(after({OptimizerKind::Sgd, 1, 0, 0.1}), 10 - 2 - 1.8);
        QCOMPARE(after({OptimizerKind::Sgd, 1, 0, 0, 0.25}), 9.5);
        QCOMPARE(after({OptimizerKind::Sgd, 1, 0}, RateSchedule::Step), 8.9);
        QCOMPARE(after({OptimizerKind::Sgd, 1, 0}, RateSchedule::Cosine), 8.5);
        QCOMPARE(after({OptimizerKind::Adam, 0.5}), 9.0);
        QCOMPARE(after({OptimizerKind::AdamW, 0.5, 0.9, 0.2}), (10 * 0.9 - 0.5) * 0.9 - 0.5);
    }

    void bothBackEndsLearnAlikeWithASmallerLastBatch() {
        TrainingSettings settings{.epochs = 12, .batch = 16, .optimizer = {OptimizerKind::Sgd, 0.05}};
        const Graph fast = trained(smallCnn().graph, stripes(), settings);
        settings.run.backend = BackendKind::Reference;
        const Graph plain = trained(smallCnn().graph, stripes(), settings);
        for (const char* name : {"conv.weight", "norm.weight", "norm.running_var", "dense.weight"})
            QCOMPARE_LT(relativeError(weightOf(fast, name), weightOf(plain, name)), 1e-3);
        Task task(fast, ops::LossKind::CrossEntropy);
        const Evaluation result = evaluate(task, task.batchesOf(stripes().test), 16, {});
        QCOMPARE(result.accuracy, 1.0);
        QCOMPARE(result.confusion.at({2, 2}).count, 16);
    }

    void poolingBeforeReluChangesNoGradient() {
        Sketch sketch = smallCnn();
        const TrainingSettings settings{.epochs = 1, .optimizer = {OptimizerKind::Sgd, 0.1}};
        const Graph swapped = trained(sketch.graph, stripes(), settings);
        sketch.add("between", "Identity", "relu").wire("pool", 0, "between");
        QCOMPARE_LT(relativeError(weightOf(swapped, "conv.weight"),
                                  weightOf(trained(sketch.graph, stripes(), settings), "conv.weight")),
                    1e-6);
    }

    void poolingWithinANormChangesNoWeightOrStatistic() {
        Sketch sketch = smallCnn();
        const TrainingSettings settings{.epochs = 1, .optimizer = {OptimizerKind::Sgd, 0.1}};
        const Graph fused = trained(sketch.graph, stripes(), settings);
        sketch.add("between", "Identity", "norm").wire("relu", 0, "between");
        const Graph apart = trained(sketch.graph, stripes(), settings);
        for (const char* name :
             {"conv.weight", "norm.weight", "norm.bias", "norm.running_mean", "norm.running_var"})
            QCOMPARE_LT(relativeError(weightOf(fused, name), weightOf(apart, name)), 1e-5);
    }

    void aResumedRunEndsWithTheSameWeights() {
        const Scratch scratch;
        const Graph graph = smallCnn()
                                .add("noise", "RandomNormalLike", "relu")
                                .add("noisy", "Add", "relu, noise")
                                .wire("pool", 0, "noisy")
                                .graph;
        TrainingSettings settings{
            .epochs = 3, .batch = 16, .seed = 7, .schedule = RateSchedule::Cosine, .augmentation = {true, 1}};
        Trainer first = trainerOf(graph, stripes(), settings);
        for (int step = 0; step < 5; ++step)
            first.step();
        writeCheckpoint(scratch / "run", first.checkpoint());
        Trainer second = trainerOf(graph, stripes(), settings);
        second.resume(readCheckpoint(scratch / "run"));
        const Graph unbroken = trained(graph, stripes(), settings);
        QVERIFY(finish(std::move(second), graph) == unbroken);
        TY_FAILS_WITH(trainerOf(smallCnn().set("conv", "filters=5").graph, stripes(), settings)
                          .resume(first.checkpoint()),
                      "it is of another model");
        settings.seed = 8;
        QVERIFY(trained(graph, stripes(), settings) != unbroken);
        TY_FAILS_WITH(trainerOf(graph, stripes(), settings).resume(first.checkpoint()),
                      "made with --seed 7, not 8");
    }

    void frozenLayersStayAndCostNoBackwardStep() {
        Graph graph = smallCnn().graph;
        setFrozenByName(graph, {"conv", "n*"}, {});
        QVERIFY(reopened(graph) == graph);
        const Graph after = trained(graph, stripes(), {.epochs = 1, .optimizer = {.weightDecay = 0.1}});
        for (const auto& [name, weight] : graph.weights())
            QCOMPARE(weightOf(after, name) == weight.tensor, !name.starts_with("dense"));
        const Task task(graph, ops::LossKind::CrossEntropy);
        const Session session = task.openTraining(task.syntheticBatch({}), {.updatesWeights = true});
        for (const StepInfo& step : session.steps())
            QVERIFY2(!step.isBackward() || step.nodeNames[0] == "dense" || step.nodeNames[0] == "loss",
                     step.title().c_str());
        QCOMPARE(stepsOfKind(session, "update"), "dense update: bias; dense update: weight");
        TY_FAILS_WITH(setFrozenByName(graph, {"con"}, {}), "is named 'con'");
    }

    void aBranchThatIsNotTakenDoesNotEvenDecay() {
        Sketch sketch;
        sketch.input("x", "Nx1x4x4")
            .add("flat", "Flatten", "x")
            .add("gate", "Switch", "flat")
            .bind("gate", 1, "true");
        sketch.add("left", "Gemm", "gate:0", "units=3").add("right", "Gemm", "gate:1", "units=3");
        sketch.add("merge", "Merge", "left, right").output("merge");
        const Graph after = trained(sketch.graph, stripes(),
                                    {.epochs = 1, .optimizer = {OptimizerKind::AdamW, 0.1, 0.9, 0.5}});
        QVERIFY(weightOf(after, "left.weight") == weightOf(sketch.graph, "left.weight"));
        QVERIFY(weightOf(after, "right.weight") != weightOf(sketch.graph, "right.weight"));
    }

    void severalLossesAddUpByTheirWeightsAndAreNotExported() {
        Sketch sketch = bare("[3]", "Identity", "MeanSquaredLoss");
        sketch.input("truth", "Nx1").add("other", "MeanAbsoluteLoss", "product, truth", "weight=0.5");
        Trainer trainer = trainerOf(sketch.graph, dataOf(literal("[[1]]"), literal("[1]")), {});
        trainer.step();
        QCOMPARE(trainer.history().losses[0], 4 + 0.5 * 2);
        const Scratch scratch;
        saveModel(scratch / "model.onnx", {sketch.graph});
        const Graph exported = loadModel(scratch / "model.onnx", builtinOperators()).graph;
        QCOMPARE(exported.nodesOf(own::input).size(), 1U);
        QCOMPARE(resultsOf(exported, withInputs({{"x", "[[2]]"}})), "[[6]]");
    }

    void aFixedBatchInAReshapeFollowsTheTrainingBatch() {
        Sketch sketch;
        sketch.input("x", "1x1x4x4").add("flat", "Reshape", "x").bind("flat", 1, "i64 [1, 16]");
        sketch.add("dense", "Gemm", "flat", "units=3").output("dense");
        const Graph after = trained(sketch.graph, stripes(), {.epochs = 1, .batch = 16});
        QVERIFY(weightOf(after, "dense.bias") != weightOf(sketch.graph, "dense.bias"));
        QVERIFY(weightOf(after, "flat.1") == literal("i64 [1, 16]"));
    }

    void aLossThatTurnsNanNamesItsNodeAndKeepsGoodWeights() {
        Graph graph = bare("[1]", "Sqrt", "MeanAbsoluteLoss").graph;
        Trainer trainer = trainerOf(graph, dataOf(literal("[[1]]"), literal("[-5]")),
                                    {.optimizer = {OptimizerKind::Sgd, 10}});
        trainer.step();
        TY_FAILS_WITH(trainer.step(), "prediction: its result is the first with NaN, in step 2");
        trainer.applyTo(graph);
        QCOMPARE(text(weightOf(graph, "product.1")), "[1]");
        QCOMPARE(trainer.stepsDone(), 0);
    }

    void whatCannotBeTrainedIsNamedBeforeTheFirstStep() {
        const Graph graph = smallCnn().graph;
        const Tensor two = Tensor::generate(ElementType::F32, {2, 4, 4}, [](std::int64_t) { return 1; });
        TY_FAILS_WITH(trainerOf(graph, dataOf(two, literal("[0, 3]")), {}),
                      "y.npy: sample 1: its label is 3, but the classes of scores are 0 to 2");
        DataSet named = dataOf(two, literal("[0, 3]"));
        Column words = columnOf(literal("[0, 3]"), "trees.csv");
        words.classes = {"Oak", "ash", "elm", "oak"};
        named.training.labels = words;
        TY_FAILS_WITH(trainerOf(graph, named, {}),
                      "its class is oak, but scores has only 3 of the data's 4: Oak, ash, elm, oak");
        TY_FAILS_WITH(trainerOf(graph, dataOf(two, literal("[[0, 1], [1, 0]]")), {}),
                      "y.npy: its labels do not fit");
        TY_FAILS_WITH(trainerOf(graph, dataOf(literal("[[1, 2]]"), literal("[0]")), {}),
                      "x.npy: its samples are 2, but x takes 1×4×4");
        const Sketch sketch = bare("[1, 2]", "ReduceProd", "MeanSquaredLoss");
        TY_FAILS_WITH(trainerOf(sketch.graph, dataOf(literal("[[1]]"), literal("[1]")), {}),
                      "prediction: the gradient of");
    }

    void aBatchThatIsBakedIntoAWeightIsNamedBeforeTheFirstStep() {
        Graph graph = importText("g (float[2,2] x) => (float[2,4] y) <float[2,2] w = {1, 2, 3, 4}> { "
                                 "h = Concat <axis = 1> (x, w) \n y = Add(h, h) }");
        const DataSet data = dataOf(literal("[[1, 2], [3, 4], [5, 6]]"), literal("i64 [0, 1, 0]"));
        setFrozenByName(graph, {}, {"w"});
        TY_FAILS_WITH(trainerOf(graph, data, {.batch = 2}), "the last batch has 1 sample");
    }

    void standardisingAddsNodesOnce() {
        Sketch sketch;
        sketch.input("x", "Nx2").add("y", "Output", "x");
        const DataSet data = dataOf(literal("[[1, 7], [5, 7]]"), literal("[0, 1]"));
        standardiseInputs(sketch.graph, measureInputs(sketch.graph, data.training));
        standardiseInputs(sketch.graph, measureInputs(sketch.graph, data.training));
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[[5, 8]]"}})), "[[1, 1]]");
    }
};

TY_SUITE("training", TrainingTest);

} // namespace ty::test

#include "training_test.moc"
