#include "engine/data/model_needs.h"
#include "engine/io/model_file.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/quantise/quantisation.h"
#include "engine/train/automatic_rate.h"
#include "engine/train/distillation.h"
#include "engine/train/judge.h"
#include "engine/train/preparation.h"
#include "engine/train/quantised_training.h"
#include "engine/train/teacher.h"
#include "engine/train/trainer.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>
#include <numeric>

namespace ty::test {

class TeacherTest : public QObject {
    Q_OBJECT

    static DataPart partOf(Column column) {
        std::vector<std::int64_t> samples(column.count);
        std::iota(samples.begin(), samples.end(), 0);
        return {{std::move(column)}, {}, samples};
    }

    static DataPart noise(const Extents& extents) {
        Random random(1);
        return partOf(columnOf(
            Tensor::generate(ElementType::F32, extents, [&](std::int64_t) { return random.uniform(-2, 2); }),
            "x.npy"));
    }

    static DataPart pictures() { return noise({200, 1, 4, 4}); }

    /// From 1 to 40 tokens long, which is more shapes than a Trainer keeps plans for.
    static DataPart sentences() {
        std::vector<Extents> shapes(240);
        for (std::int64_t sample = 0; Extents& shape : shapes)
            shape = {1, sample++ % 40 + 1};
        Column ids{"ids", ElementType::I64, std::ssize(shapes)};
        ids.shapes = std::make_shared<const std::vector<Extents>>(shapes);
        ids.read = [shapes](std::int64_t sample, std::byte* target) {
            Random random(std::to_string(sample));
            for (std::int64_t at = 0; at < shapes[sample][1]; ++at)
                storeElement(ElementType::I64, target, at, static_cast<double>(random.integer(0, 9)));
        };
        return partOf(ids);
    }

    static Sketch cnn(const std::string& batch = "N", const std::string& last = "Identity") {
        Sketch sketch;
        sketch.input("x", batch + "x1x4x4").add("conv", "Conv", "x", "filters=4").add("relu", "Relu", "conv");
        sketch.add("flat", "Flatten", "relu").add("drop", "Dropout", "flat");
        sketch.add("dense", "Gemm", "drop", "units=3").add("last", last, "dense");
        return sketch.add("y", "Output", "last");
    }

    static Graph damaged(Graph graph) {
        Random random(2);
        for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
            const Tensor& values = weight.tensor;
            if (weight.role == WeightRole::Trainable)
                setWeightValues(graph, name,
                                Tensor::generate(values.element(), values.extents(), [&](std::int64_t at) {
                                    return values.at(at) * random.uniform(0.3, 1.3);
                                }));
        }
        return graph;
    }

    static Graph inInt8(const Graph& graph, const DataPart& data, const QuantiseChoices& choices) {
        return quantise(graph, {}, {runsOf(data, dataInputsOf(graph), 200).at(0).inputs}, choices).graph;
    }

    static Trainer trainerOf(const Graph& student, const Graph& teacher, const DataPart& data,
                             TrainingSettings settings = {.epochs = 12, .batch = 8}) {
        settings.schedule = RateSchedule::Auto;
        return {Task(student, ops::LossKind::CrossEntropy),
                {data, data},
                settings,
                nullptr,
                std::make_shared<TeacherAnswers>(teacher, RunSettings(), data, DataSource())};
    }

    static Graph finish(Trainer&& trainer, Graph graph) {
        while (!trainer.isDone())
            trainer.step();
        trainer.applyTo(graph);
        return graph;
    }

    /// The share of the student's divergence from the teacher that training leaves.
    static double shareLeft(const Graph& student, const Graph& teacher, const DataPart& data) {
        Judge judge(teacher, {}, data);
        return judge.judge(finish(trainerOf(student, teacher, data), student)).divergence /
               judge.judge(student).divergence;
    }

    static bool differOnlyInValues(Graph one, const Graph& other) {
        for (const auto& [name, weight] : other.weights()) {
            if (one.weights().at(name).tensor.type() != weight.tensor.type())
                return false;
            setWeightValues(one, name, weight.tensor);
        }
        return one == other;
    }

private slots:
    void aStudentRecoversWithoutLabels_data() {
        QTest::addColumn<QString>("batch");
        QTest::addColumn<QString>("last");
        QTest::newRow("scores") << "N" << "Identity";
        QTest::newRow("a fixed batch of 1") << "1" << "Identity";
        QTest::newRow("a fixed batch of 3") << "3" << "Identity";
        QTest::newRow("probabilities") << "N" << "Softmax";
        QTest::newRow("yes or no") << "N" << "Sigmoid";
    }

    void aStudentRecoversWithoutLabels() {
        QFETCH(QString, batch);
        QFETCH(QString, last);
        const Graph teacher = cnn(batch.toStdString(), last.toStdString()).graph;
        QCOMPARE_LT(shareLeft(damaged(teacher), teacher, pictures()), 0.05);
    }

    void aCopyOfTheTeacherHasNoLossWhateverItsDropoutAndItsOwnLoss() {
        const Graph teacher = cnn().add("loss", "CrossEntropyLoss", "dense").graph;
        QCOMPARE_LT(std::abs(trainerOf(teacher, teacher, pictures()).step().loss()), 1e-6);
    }

    void theTeacherSeesThePicturesAsTheyWereShiftedAndFlipped() {
        const Graph teacher = cnn("1").graph;
        Trainer trainer = trainerOf(teacher, teacher, pictures(), {.batch = 200, .augmentation = {true, 1}});
        QCOMPARE_LT(std::abs(trainer.step().loss()), 1e-6);
        QCOMPARE_LT(std::abs(trainer.step().loss()), 1e-6);
    }

    void everyOutputIsMatchedAndKeepsItsLevel() {
        const Graph teacher = cnn().add("other", "Gemm", "flat", "units=5").add("z", "Output", "other").graph;
        Graph student = teacher;
        // A divergence alone is blind to a shift of all scores.
        setWeightValues(student, "other.bias", literal("[0.5,0.5,0.5,0.5,0.5]"));
        const Graph taught =
            finish(trainerOf(student, teacher, pictures(), {.epochs = 30, .batch = 8}), student);
        QCOMPARE_LT(relativeError(runOnce(taught)[1], runOnce(teacher)[1]),
                    relativeError(runOnce(student)[1], runOnce(teacher)[1]) / 2);
    }

    void sentencesOfMixedLengthsRecover() {
        Sketch sketch;
        sketch.input("ids", "NxL", "i64").add("words", "Embedding", "ids");
        sketch.add("mean", "ReduceMean", "words", "keepdims=0").bind("mean", 1, "i64[1]");
        const Graph teacher =
            sketch.add("dense", "Gemm", "mean", "units=3").add("y", "Output", "dense").graph;
        QCOMPARE_LT(shareLeft(damaged(teacher), teacher, sentences()), 0.05);
    }

    void doubtsDoNotStopItAndLargeTablesAreFrozen() {
        Graph graph = importText(R"(g (int64[N,L] ids) => (float[N,2] y)
            <float[1,2] table = {1,2}, float[2] scale = {2,3}, int64[1] axes = {1}> {
            rows = Gather(table, ids)  mean = ReduceMean<keepdims=0>(rows, axes)  y = Mul(mean, scale) })");
        setWeightValues(graph, "table", Tensor::generate(ElementType::F32, {200'000, 2}, [](std::int64_t at) {
                            return at % 7;
                        }));
        TY_FAILS_WITH(requireNoDoubts(graph), "scale");
        const Graph student = damaged(graph);
        const Graph taught = finish(trainerOf(student, graph, sentences(), {.epochs = 1}), student);
        QVERIFY(taught.weights().at("table") == student.weights().at("table"));
        QVERIFY(taught.weights().at("scale").tensor != student.weights().at("scale").tensor);
    }

    void anEarlyExitLearnsToo() {
        const Graph teacher = loadModel(examplePath(), builtinOperators()).graph;
        const DataPart data = openDataSet(sampleDataName, teacher, {}, DataPurpose::Running).test;
        Trainer trainer = trainerOf(damaged(teacher), teacher, data, {.batch = 64});
        trainer.step();
        QCOMPARE(trainer.weightsWithoutGradient(), std::set<std::string>());
    }

    void aTestWithoutLabelsGivesTheAgreement() {
        const Graph teacher = cnn().graph;
        Graph student = damaged(teacher);
        Trainer trainer = trainerOf(student, teacher, pictures(), {.epochs = 1});
        while (!trainer.isTestDue())
            trainer.step();
        const Evaluation test = trainer.test();
        trainer.applyTo(student);
        QCOMPARE(test.agreement, Judge(teacher, {}, pictures()).judge(student).agreement.share());
        QVERIFY(!test.accuracy && !trainer.isTestDue());
    }

    void aResumedStudentEndsExactlyAsAnUnbrokenOne() {
        const Graph teacher = cnn().graph;
        const Graph student = inInt8(damaged(teacher), pictures(), {});
        const TrainingSettings settings{.epochs = 2, .batch = 8};
        Trainer first = trainerOf(student, teacher, pictures(), settings);
        for (int step = 0; step < 30; ++step)
            first.step();
        const Checkpoint checkpoint = first.checkpoint();
        Trainer second = trainerOf(student, teacher, pictures(), settings);
        second.resume(checkpoint);
        QVERIFY(finish(std::move(second), student) == finish(std::move(first), student));
        TY_FAILS_WITH(trainerOf(student, damaged(teacher), pictures(), settings).resume(checkpoint),
                      "it was made with --teacher");
    }

    void aTeacherThatDoesNotMatchIsRefused() {
        const Graph student = cnn().graph;
        TY_FAILS_WITH(trainerOf(student, cnn().set("dense", "units=4").graph, pictures()),
                      "but the teacher's is");
        TY_FAILS_WITH(trainerOf(student, cnn("N", "Softmax").graph, pictures()), "ends in a Softmax");
        TY_FAILS_WITH(trainerOf(student, cnn().output("relu").graph, pictures()), "but its teacher has 2");
        const Graph scaled = cnn().set("x", "mean=0.5").graph;
        TY_FAILS_WITH(preparedLike(scaled, student), "has another 'mean'");
        QVERIFY(preparedLike(student, scaled) == scaled);
    }

    void theAutomaticRateFollowsTheSizeOfTheWeights() {
        const auto rateAt = [](double size, double done) {
            TrainingState state;
            const auto slope = static_cast<float>(1'000 / size);
            update(state.variable("w", Tensor::fromValues(ElementType::F32, {1}, {size})), &slope, 0,
                   {.rate = 0});
            return automaticRate(state, std::vector(100, 1.0), done);
        };
        QCOMPARE_GT(rateAt(1, 0), 0);
        QCOMPARE_LT(std::abs(rateAt(100, 0) / rateAt(1, 0) - 100), 1e-3);
        QCOMPARE(rateAt(1, 1), 0);
    }

    void teachingGivesTheSameNodesWithBetterWeights() {
        const Graph original = cnn("1").graph;
        const Graph student = damaged(original);
        Teacher teacher(original, {}, pictures());
        QVERIFY(teacher.teach(original, 0.05) == original);
        QVERIFY(teacher.teach(student, 0) == student);
        Graph taught = student;
        // A busy machine may need longer for its first steps.
        for (int tenths = 2; taught == student && tenths < 300; tenths *= 2)
            taught = teacher.teach(student, tenths / 10.0);
        QVERIFY(differOnlyInValues(taught, student));
        Judge judge(original, {}, pictures());
        QCOMPARE_LT(judge.judge(taught).divergence, judge.judge(student).divergence);
    }

    void aQuantiserPassesTheGradientExceptWhereItSaturates() {
        const Graph graph = withMasterWeights(importText(R"(g (float[5] x) => (float[5] y)
            <float s = {0.5}, uint8 z = {2}> { q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) })"));
        QCOMPARE(resultsOf(graph, withGradients(withInputs({{"x", "[-1.5,-1,0.7,126.5,127]"}}), graph, "x")),
                 "[-1, -1, 0.5, 126.5, 126.5] | [0, 1, 1, 1, 0]");
    }

    void int8ModelsTrainWithTheirQuantisersInPlace_data() {
        QTest::addColumn<bool>("isDynamic");
        QTest::newRow("static") << false;
        QTest::newRow("dynamic") << true;
    }

    void int8ModelsTrainWithTheirQuantisersInPlace() {
        QFETCH(bool, isDynamic);
        const Graph teacher = cnn().graph;
        const Graph student = inInt8(damaged(teacher), pictures(),
                                     {.productsAreDynamic = isDynamic, .largestQuantisedWeight = 63});
        QCOMPARE_LT(relativeError(runOnce(withMasterWeights(student))[0], runOnce(student)[0]), 1e-5);

        Trainer untrained = trainerOf(student, teacher, pictures());
        Graph same = student;
        untrained.applyTo(same);
        QVERIFY(same == student);

        const Graph taught = finish(std::move(untrained), student);
        QVERIFY(differOnlyInValues(taught, student));
        for (const auto& [name, weight] : taught.weights()) {
            if (weight.tensor.element() != ElementType::I8 || weight.tensor.type().rank() < 2)
                continue;
            QVERIFY2(weight != student.weights().at(name), name.c_str());
            QVERIFY(std::ranges::all_of(valuesOf(weight.tensor),
                                        [](double code) { return std::abs(code) <= 63; }));
        }
        Judge judge(teacher, {}, pictures());
        QCOMPARE_LT(judge.judge(taught).divergence, judge.judge(student).divergence / 4);
    }

    void anInt8ModelLearnsFromLabelsAndItsLayersCanBeFrozen() {
        DataPart data = pictures();
        const Tensor pixels = data.inputs[0].gather(data.samples);
        data.labels = columnOf(Tensor::generate(ElementType::I64, {200},
                                                [&](std::int64_t at) { return pixels.at(16 * at + 5) > 0; }),
                               "y.npy");
        Graph model = inInt8(cnn().graph, data, {});
        setFrozenByName(model, {"conv"}, {});
        Trainer trainer(Task(model, ops::LossKind::CrossEntropy), {data, data},
                        {.epochs = 20, .batch = 8, .optimizer = {.rate = 0.003}});
        while (!trainer.isDone())
            trainer.step();
        QCOMPARE_GT(trainer.test().accuracy.value_or(0), 0.85);
        QVERIFY(trainer.state().variables().contains("dense.weight_steps"));
        QVERIFY(!trainer.state().variables().contains("conv.weight_steps"));
    }
};

TY_SUITE("teacher", TeacherTest);

} // namespace ty::test

#include "teacher_test.moc"
