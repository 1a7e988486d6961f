#include "engine/core/text.h"
#include "engine/edit/extraction.h"
#include "engine/edit/modules.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/export/export.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"
#include "tests/support/exports.h"
#include "tests/support/suite.h"

#include <cstring>
#include <fstream>
#include <onnx/checker.h>

namespace ty::test {

class ExportFilesTest : public QObject {
    Q_OBJECT

    static Model open(const Path& path) { return loadModel(path, builtinOperators()); }

    static onnx::ModelProto parse(const std::string& bytes) {
        onnx::ModelProto proto;
        return proto.ParseFromString(bytes) ? proto : onnx::ModelProto();
    }

    /// Too large to be written inside the graph's own message.
    static Model dense(int units) {
        return {Sketch()
                    .input("x", "Nx40")
                    .add("dense", "Gemm", "x", std::format("units={}", units))
                    .output("dense")
                    .graph};
    }

    static Model flatten() {
        return modelFromText("g (float[batch,2,3] x) => (float[batch,features] y, float[batch,2,3] z) { "
                             "[flat] y = Flatten(x) \n [act] z = Relu(x) }");
    }

    /// How far the process's resident memory rises during `action`.
    static std::int64_t peakKiBOf(const std::function<void()>& action) {
        const auto highWaterMark = [] {
            std::ifstream status("/proc/self/status");
            std::int64_t kiB = 0;
            for (std::string word; status >> word;) {
                if (word == "VmHWM:")
                    status >> kiB;
            }
            return kiB;
        };
        std::ofstream("/proc/self/clear_refs") << "5";
        const std::int64_t before = highWaterMark();
        action();
        return highWaterMark() - before;
    }

private slots:
    void namesSymbolsAndMetadataSurviveADocument() {
        onnx::ModelProto proto = parse(onnxFromText(
            "net (float[batch,2] x, float[2] gain = {2, 3}) => (float[rows,2] y) <float[2] w = {10, -20}> {"
            "[add] sum = Add(x, w) \n [scale] y = Mul(sum, gain) }",
            15, 8));
        proto.set_producer_name("pytorch");
        proto.set_producer_version("2.9");
        proto.set_domain("org.example");
        proto.set_model_version(3);
        proto.set_doc_string("A model.\nOf two lines.");
        for (const char* key : {"zebra", "author"}) {
            auto& property = *proto.add_metadata_props();
            property.set_key(key);
            property.set_value("ünï \"quoted\"");
        }
        onnx::GraphProto& graph = *proto.mutable_graph();
        graph.set_doc_string("A graph.");
        graph.mutable_input(0)->set_doc_string("An input.");
        graph.mutable_node(1)->set_doc_string("A node.");
        const Scratch scratch;
        saveModel(scratch / "model.tyard", open(scratch.write("model.onnx", proto.SerializeAsString())));
        saveModel(scratch / "again.ONNX", open(scratch / "model.tyard"));

        const onnx::ModelProto again = parse(readFile(scratch / "again.ONNX"));
        QCOMPARE(again.producer_name() + again.producer_version() + again.domain() + again.doc_string(),
                 "pytorch2.9org.exampleA model.\nOf two lines.");
        QCOMPARE(again.metadata_props(0).key() + again.metadata_props(1).value(), "zebraünï \"quoted\"");
        QCOMPARE(again.graph().name() + again.graph().input(0).doc_string() +
                     again.graph().node(1).doc_string(),
                 "netAn input.A node.");
        QCOMPARE(again.graph().output(0).SerializeAsString(), graph.output(0).SerializeAsString());
        QVERIFY(open(scratch / "again.ONNX") == open(scratch / "model.onnx"));
    }

    void statedOutputShapesFollowEdits() {
        Model model = flatten();
        QCOMPARE(exported(model).interface, "x: f32 batch×2×3 -> y: f32 batch×features, z: f32 batch×2×3");
        model.graph = Sketch{model.graph}.set("x", "shape=4xCx5").graph;
        QCOMPARE(exported(model).interface, "x: f32 4×C×5 -> y: f32 4×features, z: f32 4×C×5");
    }

    void aRewiredOutputKeepsItsName() {
        Model model = flatten();
        model.graph = Sketch{model.graph}
                          .add("minus", "Neg", "act")
                          .wire("z", 0, "minus")
                          .add("same", "Output", "flat")
                          .graph;
        const Exported result = exported(model);
        QCOMPARE(result.operators, "Flatten Relu Neg Identity");
        TY_CONTAINS(result.interface, "z: f32 batch×2×3, same: f32 batch×6");
        QCOMPARE(differenceBetween(result.model.graph, model.graph), 0);
    }

    void outputsMayBeAnInputOrAWeight() {
        const Model model = modelFromText("g (float[1] x) => (float[1] x, float[1] w) <float[1] w = {7}> {}");
        QVERIFY(exported(model).model.graph == model.graph);
        Model clash = model;
        clash.graph = Sketch{model.graph}.add("minus", "Neg", "x").wire("x_2", 0, "minus").graph;
        TY_FAILS_WITH(exported(clash), "x_2: another input or output has its name");
    }

    void aLocalFunctionComesBackAsOne() {
        const Model model = modelFromText(
            "g (float[2] x) => (float[2] y) { [first] a = acme.Twice(x) \n [second] y = acme.Twice(a) }"
            "<domain: \"acme\", opset_import: [\"\" : 21]> Twice (v) => (r) { [add] s = Add(v, v) \n [act] r "
            "= Relu(s) }");
        const Exported result = exported(model);
        QCOMPARE(result.operators, "Twice Twice");
        const Graph& back = result.model.graph;
        QCOMPARE(result.model.metadata.functions.at("Twice"), "acme");
        QCOMPARE(back.node(findValue(back, "a").node).name, "first");
        QCOMPARE(back.node(findValue(back, "second/s").node).name, "second/add");
        QCOMPARE(differenceBetween(back, model.graph), 0);
    }

    void instancesThatAgreeShareAFunctionAndKeepTheirWeights() {
        Sketch sketch;
        sketch.input("x", "Nx3")
            .add("block", "Module", "x", "module=Block")
            .add("block/dense", "Gemm", "block/in", "units=3");
        sketch.add("block/inner", "Module", "block/dense", "module=Scores")
            .add("block/inner/max", "Softmax", "block/inner/in");
        sketch.wire("block/inner/out", 0, "block/inner/max").wire("block/out", 0, "block/inner");
        const std::string second =
            sketch.graph.node(addInstance(sketch.graph, builtinOperators(), sketch.id("block"))).name;
        sketch.add("between", "Neg", "block").wire(second, 0, "between").output(second);
        const Exported result = exported({sketch.graph});
        QCOMPARE(result.operators, "Block Neg Block");
        QVERIFY(result.model.graph.weights() == sketch.graph.weights());
        QVERIFY(result.model.graph.findNode(second + "/inner/max"));
        QCOMPARE(differenceBetween(result.model.graph, sketch.graph), 0);
        QCOMPARE(exported(result.model).operators, "Block Neg Block");

        const Exported apart = exported({sketch.set(second + "/inner/max", "axis=0").graph});
        QCOMPARE(apart.operators, "Gemm Softmax Neg Gemm Softmax");
        QVERIFY(apart.model.graph.findNode(second + "/inner/max"));
    }

    void groupedNodesKeepTheirImportedNames() {
        Model model =
            modelFromText("g (float[2] x) => (float[2] y) { [one] a = Neg(x) \n [two] y = Relu(a) }");
        groupNodes(model.graph, {model.graph.findNode("one")->id, model.graph.findNode("two")->id});
        const Exported result = exported(model);
        QCOMPARE(result.operators, "Neg Relu");
        QVERIFY(result.model.graph.node(findValue(result.model.graph, "a").node).is("Neg"));
    }

    void classNamesAndPreprocessingComeBack() {
        Sketch sketch;
        sketch.input("image", "Nx3x8x8")
            .input("parts", "2")
            .set("parts", "entries=2")
            .add("scores", "Output", "image");
        sketch.graph.update(sketch.id("scores"), [](Node& node) {
            node.attributes["classes"] = Texts{"tench, Tinca tinca", "goldfish"};
        });
        sketch.set("image", "resize=crop; scale=0.5; mean=0.485,0.456,0.406; deviation=0.2; classes=a,b");
        const Model back = exported({sketch.graph}).model;
        for (const char* name : {"image", "parts", "scores"})
            QVERIFY2(back.graph.findNode(name)->attributes == sketch.graph.findNode(name)->attributes, name);
        QVERIFY(back.metadata.model.properties.empty());
    }

    void aDamagedPropertyStaysAProperty() {
        Model model = flatten();
        model.metadata.model.properties = {{"tensoryard.output:y", "{\"classes\": 3}"},
                                           {"tensoryard.input:x", "{"}};
        const Model back = exported(model).model;
        QVERIFY(back.graph == model.graph && back.metadata.model == model.metadata.model);
    }

    void aCutStatesTheRankThatOnlyAGuessCanGive() {
        Model model = modelFromText("g (float[N,6] x, int64[3] t) => (float[N,2,3] y) { a = Reshape(x, t) \n "
                                    "b = Relu(a) \n y = Neg(b) }",
                                    11);
        cutAt(model.graph, {findValue(model.graph, "b")});
        QCOMPARE(exported(model).interface, "x: f32 N×6, t: i64 3 -> b: f32 ?×?×?");
    }

    void largeWeightsGoBesideTheModel() {
        const Scratch scratch;
        const Path path = scratch / "model.onnx";
        exportOnnx(path, dense(300), builtinOperators(), 20'000);
        onnx::checker::check_model(path.string(), true);
        QCOMPARE_LT(std::filesystem::file_size(path), 1000U);
        QVERIFY(open(path).graph.weights() == dense(300).graph.weights());

        // A copy keeps the old weights, and they go with the last model that names them.
        std::filesystem::copy(path, scratch / "copy.onnx");
        exportOnnx(path, dense(301), builtinOperators(), 20'000);
        QVERIFY(open(scratch / "copy.onnx").graph.weights() == dense(300).graph.weights());
        saveModel(scratch / "copy.onnx", dense(302));
        QCOMPARE(scratch.filesEndingIn(".data").size(), 1U);
        QVERIFY(open(path).graph.weights() == dense(301).graph.weights());
        QVERIFY(open(scratch / "copy.onnx").graph.weights() == dense(302).graph.weights());
    }

    void largeConstantsAndPackedTypesGoThereToo() {
        Sketch sketch;
        sketch.add("table", "Constant", "").add("wide", "Cast", "table", "to=1").output("wide");
        const Tensor nibbles = Tensor::generate(
            ElementType::I4, {3001}, [](std::int64_t at) { return static_cast<double>(at % 16 - 8); });
        sketch.graph.update(sketch.id("table"), [&](Node& node) { node.attributes["value"] = nibbles; });
        const Scratch scratch;
        exportOnnx(scratch / "model.onnx", {sketch.graph}, builtinOperators(), 1000);
        QCOMPARE(std::filesystem::file_size(scratch.filesEndingIn(".data").at(0)), 1501U);
        QVERIFY(open(scratch / "model.onnx").graph.weights().at("table").tensor == nibbles);
    }

    void loadingHoldsAboutTwoCopiesOfTheWeightsAndExportingNoMore() {
        constexpr std::int64_t weightKiB = 64 << 10;
        Sketch sketch;
        sketch.input("x", "1").add("add", "Add", "x").output("add");
        const Tensor weight(ElementType::F32, {weightKiB * 256},
                            [](std::byte* data) { std::memset(data, 1, weightKiB * 1024); });
        sketch.graph.bind({sketch.id("add"), 1}, "w", {weight});
        const Scratch scratch;
        for (const auto& [name, copies] : {std::pair("model.onnx", 2), std::pair("model.tyard", 1)}) {
            const Path path = scratch / name;
            QCOMPARE_LT(peakKiBOf([&] { saveModel(path, {sketch.graph}); }), weightKiB / 2);
            const std::int64_t peak = peakKiBOf([&] { open(path); });
            QCOMPARE_GT(peak, weightKiB / 2);
            QCOMPARE_LT(peak, copies * weightKiB + weightKiB / 4);
        }
    }

    void aRefusedExportLeavesTheOldFile() {
        const Scratch scratch;
        saveModel(scratch / "model.onnx", dense(3));
        const std::string old = readFile(scratch / "model.onnx");
        TY_FAILS_WITH(saveModel(scratch / "model.onnx", {Sketch().input("x", "1").graph}), "no output");
        QCOMPARE(readFile(scratch / "model.onnx"), old);
        TY_FAILS_WITH(saveModel(scratch / "model.pt", dense(3)),
                      "must be a .tyard document or an .onnx file");
    }

    void aHuggingFaceCacheFolderOpens() {
        const Scratch scratch;
        for (const char* folder : {"blobs", "snapshots/main/onnx"})
            std::filesystem::create_directories(scratch / folder);
        exportOnnx(scratch / "model.onnx", dense(300), builtinOperators(), 20'000);
        int blob = 0;
        for (const Path& file : {scratch / "model.onnx", scratch.filesEndingIn(".data").at(0)}) {
            const std::string name = std::format("blobs/{}", ++blob);
            std::filesystem::rename(file, scratch / name);
            std::filesystem::create_symlink("../../../" + name,
                                            scratch / "snapshots/main/onnx" / file.filename());
        }
        QVERIFY(open(scratch / "snapshots/main/onnx/model.onnx").graph.weights() ==
                dense(300).graph.weights());
    }

    void anLfsPointerInPlaceOfWeightsIsCalledThat() {
        const Scratch scratch;
        exportOnnx(scratch / "model.onnx", dense(300), builtinOperators(), 20'000);
        saveModel(scratch / "model.tyard", dense(300));
        for (const char* suffix : {".data", ".safetensors"})
            replaceFile(scratch.filesEndingIn(suffix).at(0),
                        {"version https://git-lfs.github.com/spec/v1\n"});
        TY_FAILS_WITH(open(scratch / "model.onnx"), ".data: it is a Git LFS pointer");
        TY_FAILS_WITH(open(scratch / "model.tyard"), ".safetensors: it is a Git LFS pointer");
    }
};

TY_SUITE("export_files", ExportFilesTest);

} // namespace ty::test

#include "export_files_test.moc"
