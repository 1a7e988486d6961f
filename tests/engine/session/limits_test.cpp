#include "engine/core/text.h"
#include "engine/data/column.h"
#include "engine/formats/json.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/import/import.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <nlohmann/json.hpp>
#include <onnx/onnx_pb.h>
#include <sys/resource.h>

namespace ty::test {

class LimitsTest : public QObject {
    Q_OBJECT

    static Graph open(const Path& path) { return loadModel(path, builtinOperators()).graph; }

    /// Each of its functions calls the next so many times.
    static std::string nestedCalls(int depth, int calls) {
        std::string text = "g (float[1] x) => (float[1] y) { y = f0(x) }";
        for (int level = 0; level < depth; ++level) {
            text += std::format("\n<opset_import: [\"\" : 21]> f{} (v0) => (v{}) {{", level, calls);
            for (int call = 0; call < calls; ++call)
                text += std::format(" v{} = {}(v{})\n", call + 1,
                                    level + 1 < depth ? std::format("f{}", level + 1) : "Relu", call);
            text += "}";
        }
        return text;
    }

    /// Its one weight is in the file of this name.
    static std::string withExternalWeight(const std::string& location) {
        onnx::ModelProto model =
            parseOnnxModel(onnxFromText("g () => (uint8[2] y) <uint8[2] w = {0, 0}> { y = Identity(w) }"));
        onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
        weight.set_data_location(onnx::TensorProto::EXTERNAL);
        onnx::StringStringEntryProto& entry = *weight.add_external_data();
        entry.set_key("location");
        entry.set_value(location);
        return model.SerializeAsString();
    }

    rlimit original_{};

private slots:
    /// Linux ignores this limit, and the engine keeps to it.
    void initTestCase() {
        QCOMPARE(::getrlimit(RLIMIT_RSS, &original_), 0);
        const rlimit capped{1'000'000'000, original_.rlim_max};
        QCOMPARE(::setrlimit(RLIMIT_RSS, &capped), 0);
    }

    void cleanupTestCase() { ::setrlimit(RLIMIT_RSS, &original_); }

    void aRunThatWouldNotFitIsRefused() {
        TY_FAILS_WITH(runOnce(Sketch()
                                  .input("x", "1x1x4000x4000")
                                  .add("conv", "Conv", "x", "filters=64")
                                  .output("conv")
                                  .graph),
                      "of the 1.00 GB that this process may use");
    }

    void dataThatNoRunCouldHoldIsNotSeeded() {
        TY_FAILS_WITH(runOnce(Sketch().input("x", "200000000").output("x").graph),
                      "x, with the copy that a run makes, needs 1.60 GB");
    }

    void anEmptyTensorCannotHideAnEndlessAxis() {
        QCOMPARE(Tensor::fromBytes(ElementType::F32, {4096, 0, 4096}, {}).size(), 0);
        TY_FAILS_WITH(Tensor::fromBytes(ElementType::F32, {1'000'000'000, 0}, {}), "is too large");
        TY_FAILS_WITH(runOnce(importText("g () => (float[N,0] y) <int64[2] shape = {1000000000, 0}> "
                                         "{ y = ConstantOfShape(shape) }")),
                      "is too large");
    }

    void tensorsCountTogetherUntilTheyAreFreed() {
        const auto untouched = [] { return Tensor(ElementType::U8, {600'000'000}, [](std::byte*) {}); };
        std::optional<Tensor> first = untouched();
        TY_FAILS_WITH(untouched(), "a tensor needs 600 MB of memory");
        first.reset();
        QCOMPARE(untouched().size(), 600'000'000);
    }

    void aFileThatWouldNotFitIsNotRead() {
        const Scratch scratch;
        std::filesystem::resize_file(scratch.write("large.npy", "\x93NUMPY"), 2'000'000'000);
        TY_FAILS_WITH(loadTensor(scratch / "large.npy"), "large.npy: reading it needs 2.00 GB");
    }

    void anIdxFileIsUnpackedNoFurtherThanItsHeaderSays() {
        const Scratch scratch;
        const auto withSize = [&](std::string_view size) {
            return scratch.write("idx", std::string("\0\0\x08\x02", 4).append(size).append(200'000, 'x'));
        };
        TY_FAILS_WITH(openIdxColumn(withSize({"\0\0\0\1\0\0\0\2", 8})),
                      "more than the 1×2 that its header states");
        TY_FAILS_WITH(openIdxColumn(withSize({"\0\1\0\0\0\4\0\0", 8})), "more than 8 GiB");
        TY_FAILS_WITH(openIdxColumn(withSize({"\0\1\0\0\0\0\x80\0", 8})), "unpacking it needs");
    }

    void functionsAreCountedBeforeTheyAreExpanded() {
        QCOMPARE(importText(nestedCalls(2, 2)).nodesOf("Relu").size(), 4U);
        TY_FAILS_WITH(importText(nestedCalls(30, 4)), "more than 1,000,000 nodes");
        TY_FAILS_WITH(importText(nestedCalls(40, 1)), "nested more than 32 deep");
    }

    void aLongChainAndAWideFanRun() {
        constexpr int count = 10'000;
        Graph graph = Sketch().input("x", "1").graph;
        const Value input{graph.findNode("x")->id, 0};
        std::vector<Source> terms{input};
        for (int node = 0; node < count; ++node) {
            const auto add = [&](const Source& source) {
                return Value{
                    graph.add({.name = "same", .op = "Abs", .inputs = {source}, .outputs = Texts(1)}), 0};
            };
            terms.front() = add(terms.front());
            terms.emplace_back(add(input));
        }
        graph.add({.name = "sum", .op = "Sum", .inputs = terms, .outputs = Texts(1)});
        QCOMPARE(resultsOf(Sketch{graph}.output("sum").graph, withInputs({{"x", "[-1]"}})), "[10001]");
    }

    void aKeyMayComeOnlyOnce() {
        QCOMPARE(parseJson(R"({"b": [1, {"a": null}], "a": -2.5})").dump(),
                 R"({"b":[1,{"a":null}],"a":-2.5})");
        TY_FAILS_WITH(parseJson(R"({"a": 1, "b": 2, "a": 3})"), "the key 'a' twice");
    }

    void anIntegerIsReadAsItStandsOrRefused() {
        QCOMPARE(parseJson("[-3, 9223372036854775807]").get<Extents>(), Extents({-3, INT64_MAX}));
        for (const char* number : {"2.5", "1e30", "9223372036854775808", "true"})
            TY_FAILS_WITH(parseJson(std::format("[{}]", number)).get<Extents>(), "is not a whole number");
        TY_FAILS_WITH(parseJson("-1").get<std::size_t>(), "-1 is not a whole number that fits");
        TY_FAILS_WITH(parseJson("4294967296").get<int>(), "is not a whole number that fits");
    }

    void aModelReadsNothingOutsideItsFolder() {
        const Scratch scratch;
        const Path secret = scratch.write("secret", "ab");
        std::filesystem::create_directories(scratch / "model/data");
        scratch.write("model/data/own", "cd");
        std::filesystem::create_symlink("data/own", scratch / "model/inside");
        std::filesystem::create_symlink(secret, scratch / "model/link");
        std::filesystem::create_directory_symlink("..", scratch / "model/up");
        const auto valuesIn = [&](const std::string& location) {
            return resultsOf(open(scratch.write("model/model.onnx", withExternalWeight(location))));
        };
        QCOMPARE(valuesIn("inside"), "u8 [99, 100]");
        for (const std::string& name : Texts{"../secret", "data/../../secret", secret.string()})
            TY_FAILS_WITH(valuesIn(name), "not inside its folder");
        for (const char* name : {"link", "up/secret"})
            TY_FAILS_WITH(valuesIn(name), "a link out of its folder");
        qputenv("TENSORYARD_FOLLOW_LINKS", "1");
        const std::string agreed = valuesIn("link");
        qunsetenv("TENSORYARD_FOLLOW_LINKS");
        QCOMPARE(agreed, "u8 [97, 98]");
    }

    void aSaveWritesThroughNoLinkInPlaceOfItsWeights() {
        const Scratch scratch;
        const Scratch elsewhere;
        const Model model{Sketch().input("x", "1x2").add("dense", "Gemm", "x").graph};
        saveModel(scratch / "model.tyard", model);
        const Path weights = scratch.filesEndingIn(".safetensors").at(0);
        std::filesystem::remove(weights);
        std::filesystem::create_symlink(elsewhere.write("precious", "kept"), weights);
        TY_FAILS_WITH(saveModel(scratch / "model.tyard", model), "a link out of its folder");
        QCOMPARE(readFile(elsewhere / "precious"), "kept");
    }
};

TY_SUITE("limits", LimitsTest);

} // namespace ty::test

#include "limits_test.moc"
