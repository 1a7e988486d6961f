#include "engine/io/document/document.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/worker/live_worker.h"
#include "tests/fuzz/readers.h"
#include "tests/support/specimens.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <nlohmann/json.hpp>

namespace ty::test {

class ReadersTest : public QObject {
    Q_OBJECT

    static Path caseFolder() { return TENSORYARD_SOURCE_DIR "/tests/fuzz/cases"; }

    void addSeedsOf(const Model& model) {
        NamedTensors tensors;
        Json json{{"format", "tensoryard-document"}, {"version", 1}, {"tensors", fuzzedWeightsName}};
        json.update(modelToJson(model, tensors));
        writeSafetensors(scratch_ / "seed.safetensors", tensors);
        seeds_["safetensors"].push_back(readFile(scratch_ / "seed.safetensors"));
        seeds_["document"].push_back(json.dump() + '\0' + seeds_["safetensors"].back());
        if (errorOf([&] { saveModel(scratch_ / "seed.onnx", model); }) == "no error")
            seeds_["onnx"].push_back(readFile(scratch_ / "seed.onnx"));
    }

    void addMessagesOf(const Graph& graph) {
        const Value shown{graph.nodesOf(own::input).front()->id, 0};
        const LiveRequest request{.graph = graph,
                                  .maxRuns = 4,
                                  .budgetNs = 1'000'000'000,
                                  .capture =
                                      CaptureRequest{.watches = {{1, {shown}}}, .thumbnails = {shown.node}}};
        seeds_["worker"].push_back(requestMark + framed(request));
        seeds_["worker"].push_back(replyMark + MessageCodec().encode(LiveWorker().take(request)).joined());
        seeds_["worker"].push_back(requestMark + framed(CompareJob{{{{graph}, {graph}}}}));
    }

    static std::string damaged(std::string bytes, Random& random) {
        const auto place = static_cast<std::size_t>(random.integer(0, std::ssize(bytes) - 1));
        switch (random.integer(0, 2)) {
        case 0: return bytes.substr(0, place);
        case 1: return bytes.erase(place, 1);
        default: return bytes.replace(place, 1, 1, static_cast<char>(random.integer(0, 255)));
        }
    }

    Scratch scratch_;
    std::map<std::string_view, Texts> seeds_;

private slots:
    void initTestCase() {
        for (const Specimen& specimen : specimens("f32"))
            addSeedsOf({specimen.graph});
        for (const char* name : {"back-propagation", "loop", "strings", "tables"}) {
            const Model model =
                loadModel(examplePath().replace_filename(name).concat(".tyard"), builtinOperators());
            addSeedsOf(model);
            addMessagesOf(model.graph);
        }
        for (const Reader& reader : readers()) {
            for (const auto& entry : std::filesystem::directory_iterator(caseFolder() / reader.name)) {
                if (entry.path().filename().string().starts_with("seed"))
                    seeds_[reader.name].push_back(readFile(entry.path()));
            }
        }
    }

    /// With FUZZ_SEEDS set to a folder, they are written there for the fuzzer.
    void everySeedIsRead() {
        const Path folder = qEnvironmentVariable("FUZZ_SEEDS").toStdString();
        for (const Reader& reader : readers()) {
            QVERIFY(!seeds_[reader.name].empty());
            for (int number = 0; const std::string& seed : seeds_[reader.name]) {
                QCOMPARE(errorOf([&] { reader.read(seed, scratch_.path()); }), "no error");
                if (folder.empty())
                    continue;
                std::filesystem::create_directories(folder / reader.name);
                replaceFile(folder / reader.name / std::format("seed-{}", ++number), {seed});
            }
        }
    }

    void aDamagedSeedIsReadOrRefusedWithACause() {
        constexpr int rounds = 400;
        for (const Reader& reader : readers()) {
            Random random(reader.name);
            const Texts& seeds = seeds_[reader.name];
            int refusals = 0;
            for (int round = 0; round < rounds; ++round) {
                const std::string bytes = damaged(seeds[round % seeds.size()], random);
                const std::string error = errorOf([&] { reader.read(bytes, scratch_.path()); });
                QVERIFY(!error.empty());
                refusals += error == "no error" ? 0 : 1;
            }
            QCOMPARE_GT(refusals, 0);
        }
    }

    /// Each once crashed a reader. Its name says how it should end.
    void theKeptCasesAreReadOrRefused() {
        for (const Reader& reader : readers()) {
            for (const auto& entry : std::filesystem::directory_iterator(caseFolder() / reader.name)) {
                const std::string error =
                    errorOf([&] { reader.read(readFile(entry.path()), scratch_.path()); });
                QVERIFY2((error != "no error") == entry.path().filename().string().starts_with("refused"),
                         std::format("{}: {}", entry.path().string(), error).c_str());
            }
        }
    }
};

TY_SUITE("readers", ReadersTest);

} // namespace ty::test

#include "readers_test.moc"
