#include "engine/core/text.h"
#include "engine/formats/safetensors.h"
#include "engine/io/weight_files.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class WeightFilesTest : public QObject {
    Q_OBJECT

    static Sketch layers() {
        Sketch sketch;
        sketch.input("x", "1x2").add("first", "Gemm", "x", "units=2").add("block", "Module", "first");
        sketch.add("block/last", "Gemm", "block/in", "units=1").wire("block/out", 0, "block/last");
        return sketch.output("block");
    }

    Scratch scratch_;

private slots:
    void savedWeightsLoadAgain() {
        const Graph graph = layers().graph;
        saveWeights(graph, scratch_ / "all.safetensors");
        Graph other = graph;
        other.setWeight("first.bias", {literal("[7, 8]"), WeightRole::Trainable});
        QCOMPARE(loadWeights(other, scratch_ / "all.safetensors", {}).summary(),
                 "loaded 4 weights; 0 of another shape or type, 0 missing, 0 unused");
        QVERIFY(other == graph);
    }

    void theReportAccountsForEveryName() {
        writeSafetensors(scratch_ / "some.safetensors", {{"first.weight", literal("f16 [[1, 0], [0, 2]]")},
                                                         {"first.bias", literal("[1, 2, 3]")},
                                                         {"block.last.weight", literal("[[1, 10]]")},
                                                         {"steps", literal("i64 5")}});
        Graph graph = layers().graph;
        const WeightReport report = loadWeights(graph, scratch_ / "some.safetensors", {});
        QCOMPARE(join(report.matched, ", "), "block/last.weight, first.weight");
        QCOMPARE(join(report.details(), "\n"), "first.bias: the model has f32 2, but the file f32 3\n"
                                               "missing from the file: block/last.bias\n"
                                               "not in the model: steps\n"
                                               "converted from another float: first.weight");
        QCOMPARE(graph.weights().at("first.weight").role, WeightRole::Trainable);
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[[3, 4]]"}})), "[[83]]");
    }

    void integersAreNotTakenForFloats() {
        writeSafetensors(scratch_ / "integers.safetensors", {{"first.bias", literal("i8 [1, 2]")}});
        Graph graph = layers().graph;
        QCOMPARE(loadWeights(graph, scratch_ / "integers.safetensors", {}).mismatches.size(), 1U);
        QVERIFY(graph == layers().graph);
    }

    void otherFilesAreCalledWhatTheyAre() {
        Graph graph = layers().graph;
        const auto load = [&](std::string_view content) {
            loadWeights(graph, scratch_.write("w.safetensors", content), {});
        };
        TY_FAILS_WITH(load("version https://git-lfs.github.com/spec/v1\n"),
                      "w.safetensors: it is a Git LFS pointer");
        TY_FAILS_WITH(load("PK\x03\x04 and so on"), "PyTorch checkpoint");
        TY_FAILS_WITH(load(""), "the file is empty");
        saveWeights(graph, scratch_ / "whole.safetensors");
        const std::string saved = readFile(scratch_ / "whole.safetensors");
        TY_FAILS_WITH(load(saved.substr(0, saved.size() - 1)), "cut short");
        QVERIFY(graph == layers().graph);
    }
};

TY_SUITE("weight_files", WeightFilesTest);

} // namespace ty::test

#include "weight_files_test.moc"
