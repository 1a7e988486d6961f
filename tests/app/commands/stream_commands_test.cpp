#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "tests/support/program.h"
#include "tests/support/sketch.h"

#include <nlohmann/json.hpp>

namespace ty::test {

class StreamCommandsTest : public QObject {
    Q_OBJECT

    Json report(const std::string& arguments) const { return reportOf(scratch_->path(), arguments); }

    /// Each sentence has this many tokens, of which the mask keeps at most `mostKept`.
    void writeSentences(const std::vector<std::int64_t>& lengths, std::int64_t mostKept = 1'000) const {
        std::filesystem::create_directories(*scratch_ / "data");
        for (int index = 0; const std::int64_t length : lengths)
            saveNpz(*scratch_ / std::format("data/{}.npz", index++),
                    {{"x", Tensor::generate(ElementType::F32, {length, 8}, [](std::int64_t) { return 1; })},
                     {"attention_mask", Tensor::generate(ElementType::F32, {length, 1},
                                                         [&](std::int64_t at) { return at < mostKept; })}});
    }

    std::unique_ptr<Scratch> scratch_;

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        Sketch sketch;
        sketch.input("x", "NxTx8").input("attention_mask", "NxTx1").add("masked", "Mul", "x, attention_mask");
        sketch.add("square", "MatMul", "masked, _")
            .bind("square", 1, "[[1.0], [1], [1], [1], [1], [1], [1], [1]]");
        saveModel(*scratch_ / "model.tyard", {sketch.output("square").graph});
    }

    void aColdPassComesFirstAndNothingCompiles() {
        writeSentences({40, 3, 5, 100, 3});
        const Json profile = report("profile model.tyard --data data --runs 10");
        const Json& first = profile.at("first_pass");
        QCOMPARE(first.at("runs").get<int>(), 5);
        QCOMPARE(first.at("bindings").get<int>(), 3); // The warm-up bound the first sample's sizes.
        QCOMPARE_GT(first.at("bind_ms").at("median").get<double>(), 0);
        QCOMPARE_LE(first.at("bind_ms").at("p99").get<double>(), first.at("total_ms").get<double>());
        QCOMPARE_LE(first.at("latency_ms").at("median").get<double>(),
                    first.at("latency_ms").at("p99").get<double>());
        QCOMPARE(profile.at("compiling_runs").get<int>(), 0);
        QCOMPARE(profile.at("padding_share").get<double>(), 0.0);
        QCOMPARE(
            join(profile.at("sizes"), " ",
                 [](const Json& size) { return size.at("shapes").at("x").dump() + size.at("runs").dump(); }),
            "[1,3,8]4 [1,40,8]2 [1,5,8]2 [1,100,8]2");
        QVERIFY(!report("profile model.tyard --runs 1").contains("first_pass"));
    }

    void aStepHasOneRowWithTheWorkOfTheMedianSample() {
        writeSentences({40, 3, 5, 100, 3});
        const Json steps = report("profile model.tyard --data data --runs 10").at("steps");
        const auto isProduct = [](const Json& step) { return step.at("kind") == "matmul"; };
        QCOMPARE(std::count_if(steps.begin(), steps.end(), isProduct), 1);
        const Json product = *std::find_if(steps.begin(), steps.end(), isProduct);
        QCOMPARE(std::pair(product.at("calls").get<int>(), product.at("flops").get<int>()),
                 std::pair(10, 2 * 5 * 8));
    }

    void fewRunsStillCoverEverySize() {
        writeSentences({2, 2, 2, 3, 4});
        const Json profile = report("profile model.tyard --data data --runs 1");
        QCOMPARE(profile.at("runs").get<int>(), 3);
        QCOMPARE(profile.at("first_pass").at("runs").get<int>(), 5);
    }

    void paddingIsWhatBatchesAddAndWhatMasksSwitchOff() {
        writeSentences({2, 6, 4, 4}, 5);
        QCOMPARE(report("profile model.tyard --data data --runs 4").at("padding_share").get<double>(),
                 1 / 16.0);
        const Json batched =
            report("profile model.tyard --data data --runs 2 --batch 2 --record padded.tyrec");
        QCOMPARE(batched.at("padding_share").get<double>(), 5 / 20.0);
        QCOMPARE(batched.at("sizes").at(0).at("shapes").at("x").dump(), "[2,6,8]");

        const Json recorded = report("profile padded.tyrec");
        for (const char* key : {"padding_share", "first_pass", "sizes"})
            QCOMPARE(recorded.at(key).dump(), batched.at(key).dump());
        const std::string printed = callProgram(scratch_->path(), "profile padded.tyrec").out;
        TY_CONTAINS(printed, "First pass: 2 runs in ");
        TY_CONTAINS(printed, "Padding is 25.0% of the input");
    }

    void runKeepsTheOrderAndNeverPads() {
        writeSentences({1, 2, 2, 3});
        const Outcome outcome = callProgram(scratch_->path(), "run model.tyard --data data --dim N=2 -o out");
        QCOMPARE(outcome.status, 0);
        QVERIFY2(outcome.out.starts_with("data/0.npz"), outcome.out.c_str());
        QCOMPARE(text(loadTensor(*scratch_ / "out/0.npz")), "[[[8]]]");
        QCOMPARE(text(loadTensor(*scratch_ / "out/3.npz")), "[[[8], [8], [8]]]");
    }

    void aSampleWhoseInputsDisagreeIsNamed() {
        writeSentences({2, 3});
        const auto ones = [](const Extents& extents) {
            return Tensor::generate(ElementType::F32, extents, [](std::int64_t) { return 1; });
        };
        saveNpz(*scratch_ / "data/odd.npz", {{"x", ones({4, 8})}, {"attention_mask", ones({2, 1})}});
        for (const char* command : {"profile", "run"}) {
            const Outcome outcome =
                callProgram(scratch_->path(), std::string(command) + " model.tyard --data data");
            QCOMPARE(outcome.status, 1);
            TY_CONTAINS(outcome.err, "data/odd.npz: ");
        }
    }
};

TY_SUITE("stream_commands", StreamCommandsTest);

} // namespace ty::test

#include "stream_commands_test.moc"
