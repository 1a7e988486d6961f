#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class OnnxImportTest : public QObject {
    Q_OBJECT

    Graph open(std::string_view content) const {
        return loadModel(scratch_.write("model.onnx", content), builtinOperators()).graph;
    }

    Scratch scratch_;

private slots:
    void keepsNamesAndSortsNodes() {
        const Graph graph = open(onnxFromText("g (float[N,2] x) => (float[N,2] y) <float[2] w = {10, -20}> { "
                                              "[y] y = Relu(sum) \n sum = Add(x, w) }"));
        QCOMPARE(interfaceName(*graph.nodesOf(own::output).at(0)), "y");
        QVERIFY(graph.findNode("y")->is("Relu"));
        QVERIFY(graph.weights().contains("w"));
        QVERIFY(graph.node(findValue(graph, "sum").node).is("Add"));
        QCOMPARE(text(runOnce(graph, withInputs({{"x", "[[1, 2]]"}}))[0]), "[[11, 0]]");
    }

    void outputsMayBeAnInputOrAnInitializer() {
        const std::vector<Tensor> results =
            runOnce(open(onnxFromText("g (float[1] x) => (float[1] x, float[1] w) <float[1] w = {7}> {}")),
                    withInputs({{"x", "[3]"}}));
        QCOMPARE(text(results.at(0)) + text(results.at(1)), "[3][7]");
    }

    void anInitializerThatIsAnInputIsADefault() {
        const std::string model = "g (float[1] x, float[1] w = {2}) => (float[1] y) { y = Mul(x, w) }";
        QCOMPARE(text(runOnce(open(onnxFromText(model)), withInputs({{"x", "[3]"}}))[0]), "[6]");
        QCOMPARE(text(runOnce(open(onnxFromText(model)), withInputs({{"x", "[3]"}, {"w", "[5]"}}))[0]),
                 "[15]");
        QCOMPARE(open(onnxFromText(model, 8, 3)).nodesOf(own::input).size(), 1U);
    }

    void anIdentityOfAnInitializerIsAWeightOfItsOwn() {
        const Graph graph = open(onnxFromText("g (float[1,1] x) => (float[1,1] y) <float[1,1] a = {2}> { b = "
                                              "Identity(a) \n h = Gemm(x, a) \n y = Gemm(h, b) }"));
        QVERIFY(graph.nodesOf("Identity").empty());
        QCOMPARE(graph.weights().at("b").role, WeightRole::Trainable);
        QCOMPARE(text(runOnce(graph, withInputs({{"x", "[[3]]"}}))[0]), "[[12]]");
    }

    void theWeightsOfLayersThatAreSpelledOutAreTrainable() {
        const Graph graph = open(onnxFromText(
            "g (int64[N] ids) => (float[N,2] y) <float[2,1] words = {1, 2}, float[1,2] w = {3, 4}, float[2] "
            "b = {5, 6}, float scale = {7}> { "
            "x = Gather(words, ids) \n h = MatMul(x, w) \n sum = Add(b, h) \n y = Mul(sum, scale) }"));
        for (const auto& [name, weight] : graph.weights())
            QCOMPARE(weight.role, name == "scale" ? WeightRole::Constant : WeightRole::Trainable);
    }

    void weightsAreTrainableThroughNodesThatRearrangeThem() {
        const Graph graph = open(onnxFromText(
            "g (float[1,1,2] x) => (float[1,2,2] y) <float[2,2] packed = {1, 2, 3, 4}, "
            "float[1,1,2] token = {0, 0}, float[1,2,2] places = {0, 0, 0, 0}> { "
            "upper, lower = Split <num_outputs = 2> (packed) \n swapped = Concat <axis = 0> (lower, upper) \n"
            "w = Transpose(swapped) \n all = Concat <axis = 1> (token, x) \n placed = Add(all, places) \n"
            "y = MatMul(placed, w) }"));
        QCOMPARE(graph.weights().size(), 3U);
        for (const auto& [name, weight] : graph.weights())
            QVERIFY2(weight.role == WeightRole::Trainable, name.c_str());
    }

    void masksAndTablesOfSinesAreNotTrainable() {
        const Graph graph = open(onnxFromText(
            "g (float[2,2] x) => (float[2,2] y) <float[2,2] sines = {0, 1, 0.84, 0.54}, "
            "float[2,2] causal = {0, -1e9, 0, 0}, float[2,2] turns = {0.5, 0.2, 0.3, 0.1}, float[2] kept = "
            "{1, 0}> { "
            "a = Add(x, sines) \n b = Add(a, causal) \n c = Mul(b, turns) \n y = Mul(c, kept) }"));
        QCOMPARE(graph.weights().size(), 4U);
        for (const auto& [name, weight] : graph.weights())
            QVERIFY2(weight.role == WeightRole::Constant, name.c_str());
    }

    void halfFloatsAreBitPatterns() {
        const Graph graph =
            open(onnxFromText("g () => (float16[3] w) <float16[3] w = {15360, 49152, 14336}> {}"));
        QCOMPARE(text(runOnce(graph)[0]), "f16 [1, -2, 0.5]");
    }

    void unknownOperatorsOpenAndAreAllNamed() {
        const Sketch sketch{open(onnxFromText("g (float[2] x) => (float[2] y) { [first] a = acme.Relu <gain "
                                              "= 2.0> (x) \n [second] y = Frobnicate(a) }"))};
        QCOMPARE(sketch.problems(),
                 "first: unknown operator 'acme.Relu'\nsecond: unknown operator 'Frobnicate'");
        QCOMPARE(formatAttribute(sketch.graph.findNode("first")->attributes.at("gain")), "2");
        TY_FAILS_WITH(runOnce(sketch.graph), "first: unknown operator");
    }

    void importedWeightsAreNeverResizedToFit() {
        const Sketch sketch{open(onnxFromText(
            "g (float[1,3] x) => (float[1,1] y) <float[2,1] w = {1, 2}> { [dense] y = Gemm(x, w) }"))};
        QCOMPARE(sketch.problems(), "dense: expected 2 features, got 3");
    }

    void brokenGraphsAreRefusedByName() {
        TY_FAILS_WITH(
            open(onnxFromText("g (float[2] x) => (float[2] b) { [one] a = Add(x, b) \n [two] b = Relu(a) }")),
            "model.onnx: the graph has a cycle: one → two → one");
        TY_FAILS_WITH(open(onnxFromText("g (float[2] x) => (float[2] y) { [one] y = Relu(ghost) }")),
                      "one: it reads 'ghost'");
        TY_FAILS_WITH(open(onnxFromText("g (float[2] x) => (float[2] y) { y = Relu(x) \n y = Relu(x) }")),
                      "'y' is defined twice");
        TY_FAILS_WITH(open(onnxFromText("g (complex64[2] x) => (complex64[2] x) {}")),
                      "x: the element type complex64 is not supported");
        TY_FAILS_WITH(open(onnxFromText("g (float[2] x) => (float[2] x) {}", 99)), "opset 99");
    }

    void filesOfAnotherKindAreCalledThat() {
        TY_FAILS_WITH(loadModel(scratch_ / "absent.onnx", builtinOperators()),
                      "absent.onnx: cannot open it: No such file");
        TY_FAILS_WITH(loadModel(Scratch().path(), builtinOperators()), "it is a folder");
        TY_FAILS_WITH(open(""), "model.onnx: the file is empty");
        TY_FAILS_WITH(open("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
        TY_FAILS_WITH(open("Dear reader,"), "it is not an ONNX model");
    }

    void aFileCutAnywhereIsRefusedOrWhole() {
        const std::string whole =
            onnxFromText("g (float[1,2] x) => (float[1,2] y) <float[2] w = {1, 2}> { y = Add(x, w) }");
        const Graph expected = open(whole);
        for (std::size_t size = 1; size < whole.size(); ++size) {
            // Only the last field, an opset that nothing uses, can go unnoticed.
            const std::string error = errorOf([&] { QVERIFY(open(whole.substr(0, size)) == expected); });
            QVERIFY2(error == "no error" || error.find("cut short") != std::string::npos, error.c_str());
        }
    }

    void externalTensorsWithoutLengthsAreReadByTheirShapes() {
        scratch_.write("both.bin", asText(literal("[1, 2, 3]").bytes()));
        const Graph graph =
            open(onnxFromText(R"(g () => (float[1] a, float[2] b) <float[1] a = ["location": "both.bin"], )"
                              R"(float[2] b = ["location": "both.bin", "offset": "4"]> {})"));
        QCOMPARE(resultsOf(graph), "[1] | [2, 3]");
    }

    void externalDataIsReadOnlyFromTheModelsFolder() {
        const auto storedAt = [](const std::string& location, const std::string& offset) {
            return onnxFromText(
                std::format(R"(g () => (float[2] w) <float[2] w = ["location": "{}", "offset": "{}"]> {{}})",
                            location, offset));
        };
        scratch_.write("data.bin", asText(literal("[1, 2, 3]").bytes()));
        QCOMPARE(text(runOnce(open(storedAt("data.bin", "4")))[0]), "[2, 3]");
        TY_FAILS_WITH(open(storedAt("data.bin", "8")), "data.bin: the file is cut short");
        TY_FAILS_WITH(open(storedAt("absent.bin", "0")), "absent.bin: cannot open it");
        TY_FAILS_WITH(open(storedAt("../data.bin", "0")), "not inside its folder");
        TY_FAILS_WITH(open(storedAt((scratch_ / "data.bin").string(), "0")), "not inside its folder");
    }
};

TY_SUITE("onnx_import", OnnxImportTest);

} // namespace ty::test

#include "onnx_import_test.moc"
