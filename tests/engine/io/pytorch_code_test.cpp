// The text and the files of PyTorch code. tests/models/check_pytorch_code.py runs that code.

#include "engine/edit/collapsed_groups.h"
#include "engine/formats/safetensors.h"
#include "engine/io/model_file.h"
#include "engine/io/pytorch/code/python/identifiers.h"
#include "engine/io/pytorch/code/python/statement.h"
#include "engine/io/weight_files.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_graph.h"
#include "tests/support/random_routing.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class PyTorchCodeTest : public QObject {
    Q_OBJECT

    std::string codeOf(const Graph& graph) {
        saveModel(scratch_ / "model.py", {.graph = graph});
        return readFile(scratch_ / "model.py");
    }

    NamedTensors stateDict() const { return readSafetensors(scratch_ / "model.safetensors"); }

    WeightReport load(Graph& graph, const NamedTensors& tensors) {
        writeSafetensors(scratch_ / "given.safetensors", tensors);
        return loadWeights(graph, scratch_ / "given.safetensors", {});
    }

    /// Its matrix is square, and PyTorch stores it transposed.
    static Graph squareLayer() {
        Sketch sketch;
        sketch.input("x", "Nx2").add("fc", "Gemm", "x", "units=2; transB=0").output("fc");
        sketch.graph.setWeight("fc.weight", {literal("[[1, 2], [3, 4]]"), WeightRole::Trainable});
        return sketch.graph;
    }

    static std::string linesOf(const pytorch::Expr& value) {
        std::string lines;
        pytorch::printStatements(lines, {{.target = pytorch::nameExpr("x"), .value = value}}, 0,
                                 [](const std::string&) { return false; });
        return lines;
    }

    Scratch scratch_;

private slots:
    void layersHaveTheirNamesAndSettings() {
        Sketch sketch;
        sketch.input("image", "Nx3x8x8").add("conv", "Conv", "image", "filters=4; kernel_shape=3,3");
        sketch.add("norm", "BatchNormalization", "conv", "momentum=0.99").add("flat", "Flatten", "norm");
        const std::string code = codeOf(sketch.add("fc", "Gemm", "flat", "units=5").output("fc").graph);
        TY_CONTAINS(code, "self.conv = nn.Conv2d(3, 4, kernel_size=3, padding=1)\n");
        TY_CONTAINS(code, "self.norm = nn.BatchNorm2d(4, momentum=0.01)\n");
        TY_CONTAINS(code, "self.fc = nn.Linear(256, 5)\n");
        TY_CONTAINS(code, "def forward(self, image: Tensor) -> Tensor:\n        x = self.conv(image)\n");
        QCOMPARE(join(stateDict() | std::views::keys, " "),
                 "conv.bias conv.weight fc.bias fc.weight norm.bias norm.num_batches_tracked "
                 "norm.running_mean norm.running_var norm.weight");
    }

    void anyNameBecomesAnIdentifier() {
        using namespace pytorch;
        QCOMPARE(identifierFor("LayerNorm"), "LayerNorm");
        QCOMPARE(identifierFor("forward"), "forward_");
        QCOMPARE(identifierFor("lambda"), "lambda_");
        QCOMPARE(identifierFor("__class__"), "class_");
        QCOMPARE(identifierFor("3×3\n\"conv\""), "layer_3_3_conv");
        QCOMPARE(identifierFor("层"), "layer");
        QCOMPARE(variableNameFor("inputIds"), "input_ids");
        QCOMPARE(variableNameFor("Torch"), "torch_");
        QCOMPARE(classNameFor("mixture of experts"), "MixtureOfExperts");
        QCOMPARE(classNameFor("model"), "ModelBlock");
        ModulePaths paths;
        QCOMPARE(paths.cleaned({"a b", "0"}), Texts({"a_b", "0"}));
        QCOMPARE(paths.cleaned({"a-b", "0"}), Texts({"a_b_2", "0"}));
        QCOMPARE(paths.cleaned({"a b"}), Texts({"a_b"}));
    }

    void noTextOfTheModelBecomesCode() {
        const std::string hostile = "\"\"\"\nimport os; os.system('x') # \\";
        Sketch sketch;
        sketch.input("x", "Nx2").add("block", "Module", "x").add("block/fc", "Gemm", "block/in", "units=2");
        sketch.wire("block/out", 0, "block/fc").output("block");
        sketch.graph.update(sketch.id("block"), [&](Node& node) { node.attributes["module"] = hostile; });
        sketch.graph.update(sketch.id("x"), [&](Node& node) {
            node.attributes["name"] = hostile;
            node.attributes["shape"] = Shape{Dim::named(hostile), 2};
        });
        const Path path = scratch_ / (hostile + ".py");
        saveModel(path, {.graph = sketch.graph});
        const std::string code = readFile(path);
        TY_CONTAINS(code, "class ImportOsOsSystemX(nn.Module):");
        TY_CONTAINS(code, "def forward(self, import_os_os_system_x: Tensor)");
        QCOMPARE(code.find_first_of(";#'\\"), std::string::npos);
        QCOMPARE(pytorch::toText(pytorch::stringLiteral("a\"\n\\")), R"("a\x22\x0a\x5c")");
    }

    void expressionsGetTheBracketsThatTheyNeed() {
        using namespace pytorch;
        QCOMPARE(toText(py("$0 - $1", py("a - b"), py("c - d"))), "a - b - (c - d)");
        QCOMPARE(toText(py("$0 == $1", py("a < b"), py("c & d"))), "(a < b) == c & d");
        QCOMPARE(toText(py("$0.abs()", py("-$0", py("-a")))), "(-(-a)).abs()");
        QCOMPARE(toText(py("a[1:n, :n + 1, ::2]")), "a[1:n, : n + 1, ::2]");
        QCOMPARE(toText(py("f($0, eps=$1?1e-5, scale=$2?1.0)", 1e20F, 1e-5F, 2.0F)), "f(1e20, scale=2.0)");
    }

    void longLinesAreBrokenOrTakenApart() {
        using namespace pytorch;
        const Expr a = nameExpr(std::string(40, 'a'));
        const Expr b = nameExpr(std::string(42, 'b'));
        QCOMPARE(linesOf(py("f($0, $1)", a, b)), "x = f(\n    " + a.text + ", " + b.text + "\n)\n");
        QCOMPARE(linesOf(py("f($0, $0)", b)), "x = f(\n    " + b.text + ",\n    " + b.text + ",\n)\n");
        QCOMPARE(linesOf(py("$0.exp() + $1", a, b)),
                 "part = " + a.text + ".exp()\nx = part + " + b.text + "\n");
    }

    void whatPyTorchLacksIsRefusedByNode_data() {
        QTest::addColumn<QString>("op");
        QTest::addColumn<QString>("shape");
        QTest::addColumn<QString>("settings");
        QTest::addColumn<QString>("reason");
        const auto row = [](const char* op, const char* shape, const char* settings, const char* reason) {
            QTest::newRow(op) << op << shape << settings << reason;
        };
        row("GRU", "Nx3x2", "linear_before_reset=0", "PyTorch's GRU resets after");
        row("LSTM", "Nx3x2", "clip=1", "PyTorch's LSTM has no clip");
        row("MaxPool", "Nx1xHxW", "strides=2,2; auto_pad=SAME_UPPER",
            "same padding with a stride depends on a size that is open");
        row("AveragePool", "Nx1x8x8", "dilations=2,2", "PyTorch's average pool has no dilation");

        row("Resize", "Nx1x4x4", "mode=linear; coordinate_transformation_mode=asymmetric",
            "PyTorch cannot interpolate");
        row("Unique", "4", "", "Unique cannot be written as PyTorch code");
    }

    void whatPyTorchLacksIsRefusedByNode() {
        QFETCH(QString, op);
        QFETCH(QString, shape);
        QFETCH(QString, settings);
        QFETCH(QString, reason);
        Sketch sketch;
        sketch.input("x", shape.toStdString()).add("culprit", op.toStdString(), "x", settings.toStdString());
        TY_FAILS_WITH(codeOf(sketch.output("culprit").graph), "model.py: culprit: " + reason.toStdString());
    }

    void aRefusalLeavesTheOldFiles() {
        const std::string code = codeOf(squareLayer());
        const NamedTensors weights = stateDict();
        Sketch strings;
        TY_FAILS_WITH(codeOf(strings.input("text", "N", "string").output("text").graph),
                      "text: PyTorch does not compute with values of the type string");
        TY_FAILS_WITH(codeOf(Sketch().input("x", "2").graph), "the model has no output");
        TY_FAILS_WITH(codeOf(Sketch().add("lone", "Relu", "").output("lone").graph), "lone: ");
        QCOMPARE(readFile(scratch_ / "model.py"), code);
        QVERIFY(stateDict() == weights);

        std::filesystem::create_directory(scratch_ / "folder.py");
        TY_FAILS_WITH(saveModel(scratch_ / "folder.py", {.graph = squareLayer()}), "it is a folder");
        QVERIFY(!std::filesystem::exists(scratch_ / "folder.safetensors"));
    }

    void aPenaltyIsLeftOutWithAWarning() {
        Sketch sketch;
        sketch.input("x", "Nx2").add("fc", "Gemm", "x", "weight_penalty=0,0.1").output("fc");
        QCOMPARE(saveModel(scratch_ / "model.py", {.graph = sketch.graph}),
                 Texts{"fc: its weight_penalty is left out; add it to the loss"});
    }

    void aSquareMatrixLoadsRightInEitherForm() {
        Graph graph = squareLayer();
        codeOf(graph);
        NamedTensors trained = stateDict();
        QCOMPARE(text(trained.at("fc_layer.weight")), "[[1, 3], [2, 4]]");
        trained["fc_layer.weight"] = literal("f16 [[5, 6], [7, 8]]");
        QCOMPARE(load(graph, trained).summary(),
                 "loaded 2 weights; 0 of another shape or type, 0 missing, 0 unused");
        QCOMPARE(text(graph.weights().at("fc.weight").tensor), "[[5, 7], [6, 8]]");

        load(graph, {{"fc.weight", literal("[[5, 6], [7, 8]]")}});
        QCOMPARE(text(graph.weights().at("fc.weight").tensor), "[[5, 6], [7, 8]]");

        trained["fc.weight"] = literal("[[0, 0], [0, 0]]");
        TY_FAILS_WITH(load(graph, trained), "it has the weight fc.weight twice");
    }

    void aRecurrentWeightLoadsOnlyWhole() {
        Sketch sketch;
        sketch.input("x", "Nx3x1")
            .add("lstm", "LSTM", "x", "hidden_size=1; direction=bidirectional")
            .output("lstm");
        const std::string weight = *sketch.graph.node(sketch.id("lstm")).boundWeight(1);
        NamedTensors given{{"lstm.weight_ih_l0", literal("[[1], [2], [3], [4]]")}};
        QCOMPARE(load(sketch.graph, given).unused, Texts{"lstm.weight_ih_l0"});
        given["lstm.weight_ih_l0_reverse"] = literal("[[5], [6], [7], [8]]");
        QCOMPARE(load(sketch.graph, given).matched, Texts{weight});
        QCOMPARE(valuesOf(sketch.graph.weights().at(weight).tensor),
                 std::vector<double>({1, 4, 2, 3, 5, 8, 6, 7}));
    }

    void collapsedGroupsChangeNothing() {
        Model model{.graph =
                        importText(R"(g (float[N, 2] x) => (float[N, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {
            ["/block/fc/MatMul"] a = MatMul(x, w)
            ["/block/act/Relu"] b = Relu(a)
            ["/block/Mul"] c = Mul(b, b)
            ["/block/Add"] d = Add(c, x)
            ["/Exp"] e = Exp(d)
            ["/Sin"] f = Sin(e)
            ["/Cos"] h = Cos(f)
            ["/Abs"] y = Abs(h) })")};
        const std::string code = codeOf(model.graph);
        TY_CONTAINS(code, "self.block = Block()");
        collapseByNames(model);
        QVERIFY(std::ranges::any_of(model.graph.nodes(), isCollapsedGroup));
        QCOMPARE(codeOf(model.graph), code);
    }

    void theStateDictOfAnyGraphGivesItsWeightsBack() {
        int written = 0;
        for (std::uint64_t seed = 0; seed < 40; ++seed) {
            const Graph graph = seed % 2 == 0 ? randomGraph(seed) : randomRouting(seed).routed;
            if (errorOf([&] { codeOf(graph); }) != "no error")
                continue;
            Graph loaded = graph;
            QCOMPARE(load(loaded, stateDict()).unused, Texts());
            QVERIFY(loaded == graph);
            ++written;
        }
        QVERIFY2(written >= 20, std::to_string(written).c_str());
    }
};

TY_SUITE("pytorch_code", PyTorchCodeTest);

} // namespace ty::test

#include "pytorch_code_test.moc"
