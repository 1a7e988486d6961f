#include "engine/data/data_set.h"
#include "engine/experiments/run_store.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/program.h"
#include "tests/support/sketch.h"

#include <nlohmann/json.hpp>

namespace ty::test {

class TeacherCommandTest : public QObject {
    Q_OBJECT

    static Graph network(int width) {
        Sketch sketch;
        sketch.input("x", "Nx4").add("hidden", "Gemm", "x", std::format("units={}", width));
        return sketch.add("dense", "Gemm", "hidden", "units=3").add("y", "Output", "dense").graph;
    }

    Outcome call(const std::string& arguments) const { return callProgram(folder_->path(), arguments); }
    Graph::Weights weightsOf(const std::string& file) const {
        return loadModel(*folder_ / file, builtinOperators()).graph.weights();
    }

    static constexpr auto teaching = "train student.tyard --teacher teacher.onnx --data x.npy --batch 8 ";
    std::unique_ptr<Scratch> folder_;

private slots:
    void init() {
        folder_ = std::make_unique<Scratch>();
        saveModel(*folder_ / "teacher.onnx", {network(16)});
        saveModel(*folder_ / "student.tyard", {network(6)});
        Random random(1);
        saveTensor(
            *folder_ / "x.npy",
            Tensor::generate(ElementType::F32, {400, 4}, [&](std::int64_t) { return random.uniform(-2, 2); }),
            "x");
    }

    void withoutLabelsItReportsTheAgreementAndKeepsTheRun() {
        const Json report = reportOf(folder_->path(), std::string(teaching) + "-o out.tyard");
        QCOMPARE_GT(report["epochs"].back().at("test_agreement").get<double>(), 0.9);
        QVERIFY(!report["epochs"].back().contains("test_accuracy"));
        const RunRecord run = RunStore(*folder_ / "student.tyard.runs").readAll().at(0);
        QCOMPARE(run.teacher, realPath(*folder_ / "teacher.onnx"));
        QCOMPARE(run.options.at("schedule"), "auto");
    }

    void itResumesOnlyWithItsTeacher() {
        TY_CONTAINS(call(std::string(teaching) + "-o whole.tyard").out, "test agreement with the teacher");
        QCOMPARE(call(std::string(teaching) + "-o parts.tyard --steps 70").status, 0);
        TY_CONTAINS(
            call("train student.tyard --teacher whole.tyard --data x.npy --batch 8 -o parts.tyard --resume")
                .err,
            "it was made with --teacher");
        TY_CONTAINS(call(std::string(teaching) + "-o parts.tyard --resume").err, "going on after 70 steps");
        QVERIFY(weightsOf("parts.tyard") == weightsOf("whole.tyard"));
    }

    void anInt8StudentStaysInInt8AndItsRunCanBeRestored() {
        QCOMPARE(call("quantize student.tyard --data x.npy -o int8.tyard").status, 0);
        QCOMPARE(call("train int8.tyard --teacher teacher.onnx --data x.npy -o out.tyard").status, 0);
        const Tensor codes = weightsOf("out.tyard").at("dense.weight_steps").tensor;
        QCOMPARE(codes.element(), ElementType::I8);
        QVERIFY(codes != weightsOf("int8.tyard").at("dense.weight_steps").tensor);
        const RunStore store(*folder_ / "int8.tyard.runs");
        QVERIFY(store.modelOf(store.readAll().at(0), RunWeights::Last).graph.weights() ==
                weightsOf("out.tyard"));
    }

    void badChoicesAreRefused() {
        QCOMPARE(call(std::string(teaching) + "-o teacher.onnx").status, 2);
        TY_CONTAINS(call(std::string(teaching) + "-o out.tyard --schedule auto --lr 0.1").err,
                    "finds its own rate");
        TY_CONTAINS(call(std::string(teaching) + "-o out.tyard --schedule auto --optimizer sgd").err,
                    "only for Adam");
        TY_CONTAINS(call("train student.tyard --teacher none.onnx --data x.npy -o out.tyard").err,
                    "none.onnx");
    }
};

TY_SUITE("teacher_command", TeacherCommandTest);

} // namespace ty::test

#include "teacher_command_test.moc"
