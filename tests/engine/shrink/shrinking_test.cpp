// Only budgets of size are met here, because a speed-up depends on the machine.

#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/shrink/cut_order.h"
#include "engine/shrink/data_parts.h"
#include "engine/worker/codec.h"
#include "tests/support/program.h"
#include "tests/support/sketch.h"

#include <nlohmann/json.hpp>

namespace ty::test {
namespace {

/// Its first layer is far wider than the four numbers that it reads, so most channels can go unnoticed.
Graph overlyWide() {
    Sketch sketch;
    sketch.input("x", "Nx4").add("wide", "Gemm", "x", "units=256").add("relu", "Relu", "wide");
    sketch.add("hidden", "Gemm", "relu", "units=64")
        .add("bent", "Relu", "hidden")
        .add("scores", "Gemm", "bent", "units=3");
    return sketch.output("scores").graph;
}

void writeWideModel(const Scratch& scratch, int rows) {
    saveModel(scratch / "wide.onnx", {overlyWide()});
    std::string table = "a,b,c,d\n";
    for (int at = 0; at < 4 * rows; ++at)
        table += std::format("{:.4f}{}", 2 * uniformAt(7, at) - 1, at % 4 == 3 ? '\n' : ',');
    scratch.write("rows.csv", table);
}

} // namespace

class ShrinkingTest : public QObject {
    Q_OBJECT

private slots:
    void thePartsOfTheDataShareNoSample() {
        const Scratch scratch;
        writeWideModel(scratch, 1'000);
        const DataParts parts = splitData({scratch / "rows.csv", {.testShare = 0}}, overlyWide(), {});
        std::set<std::int64_t> all;
        for (const DataPart* part : {&parts.fitting, &parts.search, &parts.heldOut})
            all.insert(part->samples.begin(), part->samples.end());
        QCOMPARE(all.size(), 1'000);
        QCOMPARE(parts.fitting.samples.size(), 700);
        QCOMPARE(parts.heldOut.samples.size(), 150);
    }

    void cutsComeInOrderOfHarmForWhatTheySave() {
        const Cutter cutter(overlyWide(), builtinOperators());
        const Survey survey{
            .trials = {
                {.cut = {CutKind::LowRank, "hidden", 16}, .savedNs = 1, .savedBytes = 1'000, .harm = 1},
                {.cut = {CutKind::Channels, "wide", 128, 256}, .savedNs = 100, .harm = 1},
                {.cut = {CutKind::Channels, "hidden", 32, 64}, .savedNs = -1}}};
        const auto described = [](const std::vector<Cut>& cuts) { return join(cuts, "; ", &Cut::describe); };
        const CutOrder forSpeed(cutter, survey, {.ofNs = 1});
        QCOMPARE(described(forSpeed.first(1'000)), "wide keeps 128 of 256 channels");
        QCOMPARE(
            described(forSpeed.fewestFor([](const std::vector<Cut>& cuts) { return cuts[0].amount <= 192; })),
            "wide keeps 192 of 256 channels");
        QCOMPARE(described(CutOrder(cutter, survey, {.ofByte = 1}).first(1'000)),
                 "hidden becomes two factors of rank 16");
    }

    void aBudgetThatIsMetGivesThatModel() {
        const Scratch scratch;
        writeWideModel(scratch, 3'000);
        const Json report = reportOf(
            scratch.path(), "shrink wide.onnx --data rows.csv --max-size 0.04 --max-drop 5 --only prune "
                            "--minutes 0.2 --threads 1 -o small.onnx");
        QCOMPARE(report["met"], true);
        QCOMPARE(report["held_out"]["measure"], "agreement");
        QCOMPARE(report["held_out"]["samples"], 450);
        const Json& best = report["candidates"][report["best"].get<std::size_t>()];
        QCOMPARE(best["weight_bytes"],
                 weightBytesOf(loadModel(scratch / "small.onnx", builtinOperators()).graph));
        QCOMPARE_LE(best["weight_bytes"].get<int>(), 40'000);
        TY_CONTAINS(best["changes"].dump(), " keeps ");
    }

    void aMissedBudgetExitsWithThreeAndNamesTheBest() {
        const Scratch scratch;
        writeWideModel(scratch, 3'000);
        const Outcome outcome = callProgram(
            scratch.path(), "shrink wide.onnx --data rows.csv --max-size 0.001 --max-drop 5 --only int8 "
                            "--no-recover --minutes 0.05 --threads 1 -o small.onnx");
        QCOMPARE(outcome.status, 3);
        TY_CONTAINS(outcome.out, "The budget is missed");
        TY_CONTAINS(outcome.out, "The best is int8");
        TY_CONTAINS(outcome.out, "holds only in Tensoryard");
        QVERIFY(exists(scratch / "small.onnx"));
    }

    void tooFewSamplesAreRefused() {
        const Scratch scratch;
        writeWideModel(scratch, 100);
        const Outcome outcome = callProgram(
            scratch.path(), "shrink wide.onnx --data rows.csv --speedup 2 --max-drop 1 -o small.onnx");
        QCOMPARE(outcome.status, 1);
        TY_CONTAINS(outcome.err, "takes a test part of 956 samples");
        QVERIFY(!exists(scratch / "small.onnx"));
    }

    void pruneListsCutsAndMakesThem() {
        const Scratch scratch;
        writeWideModel(scratch, 1'000);
        const Json survey =
            reportOf(scratch.path(), "prune wide.onnx --data rows.csv --threads 1 --seconds 3");
        QCOMPARE(std::ssize(survey["cuts"]) + survey["untried"].get<int>(), 3);
        const Json report = reportOf(
            scratch.path(),
            "prune wide.onnx --data rows.csv --threads 1 --seconds 0.2 --keep wide=64 -o small.onnx");
        QCOMPARE(report["held_out"]["measure"], "agreement");
        const Graph small = loadModel(scratch / "small.onnx", builtinOperators()).graph;
        QCOMPARE(toString(small.boundTensor(*small.findNode("hidden"), 1)->extents()), "64×64");
        TY_CONTAINS(callProgram(scratch.path(), "prune wide.onnx --keep scores=2 -o bad.onnx").err,
                    "an output of the model");
    }

    void candidatesCrossToTheWindow() {
        const Candidate sent{.title = "round 1",
                             .graph = overlyWide(),
                             .changes = {"less"},
                             .speedup = 2,
                             .verdict = {.samples = 9}};
        const Reply reply =
            MessageCodec().decodeReply(MessageCodec().encode(Reply(JobProgress{.found = sent})).joined());
        const Candidate got = std::get<JobProgress>(reply).found.value_or(Candidate());
        QCOMPARE(got.changes, sent.changes);
        QCOMPARE(got.verdict.samples, 9);
        QVERIFY(got.graph == sent.graph);
    }
};

TY_SUITE("shrinking", ShrinkingTest);

} // namespace ty::test

#include "shrinking_test.moc"
