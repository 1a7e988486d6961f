#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/exports.h"
#include "tests/support/specimens.h"
#include "tests/support/suite.h"

namespace ty::test {

class ExportOperatorsTest : public QObject {
    Q_OBJECT

    /// The operators that it exports as, provided that they give the same answers.
    static std::string operatorsOf(const Model& model) {
        const Exported result = exported(model);
        return differenceBetween(result.model.graph, model.graph) < 1e-6 ? result.operators : "other answers";
    }

    /// With a node from the palette after the imported y.
    static Model withPaletteNode(Model model, const std::string& op, const std::string& attributes = {},
                                 const std::string& operand = {}) {
        Sketch sketch{model.graph};
        sketch.add("added", op, "y", attributes).add("z", "Output", "added");
        if (!operand.empty())
            sketch.bind("added", 1, operand);
        model.graph = sketch.graph;
        return model;
    }

    static Model rectifier(int opset) {
        return modelFromText("g (float[2,3,4] x) => (float[2,3,4] y) { y = Relu(x) }", opset);
    }

    static SessionOptions inputsOfCase(const Graph& graph, const Path& data) {
        SessionOptions options;
        for (const Node* input : graph.nodesOf(own::input)) {
            const ElementType kind = input->attributes.contains("optional")  ? ElementType::None
                                     : input->attributes.contains("entries") ? ElementType::Table
                                                                             : ElementType::F32;
            const Path file = data / std::format("input_{}.pb", options.inputs.tensors.size());
            options.inputs.tensors[interfaceName(*input)] = loadTensor(file, kind);
        }
        options.settings.backend = BackendKind::Reference;
        return options;
    }

private slots:
    void everySpecimenGivesTheSameAnswer() {
        std::string faults;
        for (const char* type : {"f32", "f64"}) {
            for (const Specimen& specimen : specimens(type)) {
                const std::string& op = specimen.node().op;
                const bool isNewerThanLibOnnx =
                    specimen.node().opset >
                    onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
                QVERIFY2(!specimen.node().domain.empty() || isNewerThanLibOnnx ||
                             onnx::OpSchemaRegistry::Schema(op),
                         ("ONNX lacks " + op + ", so it belongs in ownDomain").c_str());
                const bool isInexpressible = op == "Substr" || op == "DecodeRaw" || op == "ImageDecoder" ||
                                             op == "Sample" || op == "TranscriptRules";
                double difference = 0;
                const std::string error = errorOf([&] {
                    difference = differenceBetween(exported({specimen.graph}).model.graph, specimen.graph);
                });
                if (isNewerThanLibOnnx) {
                    TY_CONTAINS(error, "checker refuses it");
                    continue;
                }
                if (isInexpressible ? error.find(": it: ONNX ") == std::string::npos
                                    : error != "no error" || difference > 1e-6)
                    faults += std::format("{} {}: {}, {}\n", type, specimen.label, error, difference);
            }
        }
        QVERIFY2(faults.empty(), faults.c_str());
    }

    void theExamplesGiveTheSameAnswers() {
        const auto example = [](const std::string& name) {
            return loadModel(examplePath().parent_path() / (name + ".tyard"), builtinOperators());
        };
        for (const char* name : {"early-exit", "loop", "mixture-of-experts", "tables"}) {
            const Model model = example(name);
            const Graph back = exported(model).model.graph;
            const Session original(model.graph, {});
            for (const InputValues& sample : original.feed().samples | std::views::take(12)) {
                SessionOptions options;
                for (const auto& [id, tensor] : sample)
                    options.inputs.tensors[interfaceName(model.graph.node(id))] = tensor;
                QVERIFY2(differenceBetween(back, model.graph, options) == 0, name);
            }
        }
        TY_FAILS_WITH(exported(example("strings")), "ONNX has no operator that does what Substr does");
    }

    /// Each that opens is written in its own opset. Each that runs gives the same answer afterwards.
    void onnxsOwnCasesComeBack() {
        if (!std::filesystem::is_directory(ONNX_NODE_TESTS))
            TY_SKIP("The onnx Python package, which has the cases, is not installed.");
        int compared = 0;
        std::string faults;
        for (const auto& entry : std::filesystem::directory_iterator(ONNX_NODE_TESTS)) {
            Model model;
            if (errorOf([&] { model = loadModel(entry.path() / "model.onnx", builtinOperators()); }) !=
                "no error")
                continue;
            try {
                const Exported result = exported(model);
                SessionOptions options;
                if (errorOf([&] {
                        runOnce(model.graph,
                                options = inputsOfCase(model.graph, entry.path() / "test_data_set_0"));
                    }) != "no error")
                    continue;
                if (const double difference = differenceBetween(result.model.graph, model.graph, options);
                    difference > 0)
                    fail("it differs by {}", difference);
                ++compared;
            } catch (const std::exception& error) {
                faults += std::format("{}: {}\n", entry.path().filename().string(), error.what());
            }
        }
        QVERIFY2(faults.empty(), faults.c_str());
        qInfo("%d cases compared", compared);
        QCOMPARE_GE(compared, 450);
    }

    void ourOwnFormsAreRewritten() {
        const auto formOf = [](const std::string& input, const std::string& op,
                               const std::string& attributes) {
            return operatorsOf(
                {Sketch().input("x", input).add("it", op, "x", attributes).output("it").graph});
        };
        QCOMPARE(formOf("2x3", "Gemm", "propagate_back=0; weight_penalty=0.1,0.2; bias=0"), "Gemm");
        QCOMPARE(formOf("3", "Gemm", ""), "Unsqueeze Gemm Squeeze");
        QCOMPARE(formOf("2x3", "Dropout", "scale=0"), "Mul");
        QCOMPARE(formOf("2x3", "BatchNormalization", "affine=0"), "BatchNormalization");
        QCOMPARE(formOf("1x2x4x4", "AveragePool", "divide=0"), "AveragePool Mul");
        QCOMPARE(formOf("1x2xHxW", "GlobalAveragePool", "divide=0"), "ReduceSum");
        QCOMPARE(formOf("1x1x3", "Squeeze", "keep_batch=1"), "Squeeze");
        QCOMPARE(formOf("1x3", "Squeeze", "keep_batch=1"), "Identity");
        TY_FAILS_WITH(formOf("1xL", "Squeeze", "keep_batch=1"), "it: ONNX cannot keep the batch");

        QCOMPARE(
            operatorsOf({Sketch().input("s", "2", "string").add("it", "Add", "s, s").output("it").graph}),
            "StringConcat");
        QCOMPARE(
            operatorsOf({Sketch().input("k", "2", "i32").add("it", "Sum", "k, k, k").output("it").graph}),
            "Add Add");
        Sketch image;
        image.input("file", "9", "u8").add("it", "ImageDecoder", "file").output("it");
        QCOMPARE(exported({image.graph}).operators, "ImageDecoder");
        TY_FAILS_WITH(exported({image.set("it", "all_frames=1").graph}),
                      "it: ONNX decodes only an image's first frame");
    }

    void whatOnnxCannotExpressIsRefusedByName() {
        TY_FAILS_WITH(
            exported({Sketch().input("x", "2", "u8").add("minus", "Neg", "x").output("minus").graph}),
            "model.onnx: minus: ONNX's checker refuses it: X typestr: T, has unsupported type: "
            "tensor(uint8)");
        TY_FAILS_WITH(exported({Sketch().input("x", "2").add("add", "Add", "x").output("add").graph}),
                      "add: B is not connected");
        TY_FAILS_WITH(exported({Sketch().input("x", "2").graph}), "the model has no output");
        // What no output needs may be unfinished.
        QCOMPARE(
            exported(
                {Sketch().input("x", "2").add("add", "Add", "x").add("act", "Relu", "x").output("act").graph})
                .operators,
            "Relu");
    }

    void anImportedNodeWithAProblemIsTrustedUntilItsInputChanges() {
        Model model = modelFromText("g (float[1,1,2,2,2,2] x) => (float[1,1,1,1,1,1] y) { [pool] y = MaxPool "
                                    "<kernel_shape = [2, 2, 2, 2]> (x) }");
        TY_CONTAINS(exported(model).warnings, "pool: 1×1×2×2×2×2 has 4 spatial axes");
        model = modelFromText(
            "g (float[1,2] x) => (float[1,1] y) <float[2,1] w = {1, 2}> { [dense] y = Gemm(x, w) }");
        model.graph = Sketch{model.graph}.set("x", "shape=1x3").graph;
        TY_FAILS_WITH(exported(model), "dense: expected 2 features, got 3");
    }

    void tablesOfMixedTypesAreTakenApart() {
        Sketch sketch;
        sketch.input("x", "2")
            .input("k", "3", "i64")
            .input("p", "scalar", "bool")
            .add("inner", "SequenceConstruct", "x, k");
        sketch.add("outer", "SequenceConstruct", "x, inner")
            .add("route", "Switch", "outer, p")
            .add("minus", "Neg", "k");
        sketch.add("other", "SequenceConstruct", "x, minus").wire("other", gatePort, "route:0");
        sketch.add("nested", "SequenceAt", "route:1")
            .bind("nested", 1, "i64 -1")
            .add("merge", "Merge", "other, nested");
        sketch.add("pick", "SequenceAt", "merge:0").bind("pick", 1, "i64 1").output("pick");
        sketch.add("length", "SequenceLength", "outer").output("length");
        sketch.add("floats", "SequenceErase", "inner").output("floats");
        const Exported result = exported({sketch.graph});
        for (const char* p : {"true", "false"})
            QCOMPARE(differenceBetween(result.model.graph, sketch.graph, withInputs({{"p", p}})), 0);
        TY_FAILS_WITH(exported({sketch.add("whole", "Output", "inner").graph}),
                      "whole: an ONNX sequence holds tensors of one type");
    }

    void aTableOfAnyLengthIsSummedInALoop() {
        Sketch sketch;
        sketch.input("x", "2").set("x", "entries=-1").add("sum", "Sum", "x").output("sum");
        QCOMPARE(operatorsOf({sketch.graph}), "SequenceLength Add SequenceAt Loop(SequenceAt Add Identity)");
    }

    void paletteNodesGoDownToTheModelsOpset() {
        const auto lowered = [](int opset, const std::string& op, const std::string& attributes = {},
                                const std::string& operand = {}) {
            const Model model = withPaletteNode(rectifier(opset), op, attributes, operand);
            return std::format("{} in {}", operatorsOf(model), exported(model).opset);
        };
        QCOMPARE(lowered(11, "Softmax"), "Relu Softmax in 11");
        QCOMPARE(lowered(9, "Softmax"), "Relu Softmax in 9");
        QCOMPARE(lowered(11, "Softmax", "axis=1"), "Relu Transpose Softmax Transpose in 11");
        QCOMPARE(lowered(17, "ReduceMean", "", "i64 [1]"), "Relu ReduceMean in 17");
        QCOMPARE(lowered(9, "Unsqueeze", "", "i64 [-1]"), "Relu Unsqueeze in 9");
        QCOMPARE(lowered(9, "ArgMax"), "Relu ArgMax in 9");
        QCOMPARE(lowered(7, "Conv", "kernel_shape=3; strides=1"), "Relu Conv in 7");
    }

    void theOpsetRisesWhenItMust() {
        const Model model =
            withPaletteNode(modelFromText("g (float[2,3,4] x) => (float[2,3] y) { a = Softmax <axis = 1> (x) "
                                          "\n b = Unsqueeze <axes = [0]> (a) \n"
                                          "y = ReduceMax <axes = [0, 3], keepdims = 0> (b) }",
                                          11),
                            "GreaterOrEqual", "", "0.1");
        const Exported result = exported(model);
        QCOMPARE(result.warnings, "it is written in opset 21 instead of 11, because of added: ONNX has no "
                                  "GreaterOrEqual in opset 11");
        QCOMPARE(result.operators, "Flatten Softmax Shape Reshape Unsqueeze ReduceMax GreaterOrEqual");
        QCOMPARE(differenceBetween(result.model.graph, model.graph), 0);
    }

    void settingsMoveBetweenAttributesAndInputs() {
        const auto movedTo = [](int opset, const std::string& nodes, int from) {
            Model model = modelFromText("g (float[1,2,4,4] x) => (float[A,B,C,D] y) { " + nodes + " }", from);
            model.metadata.opsets[""] = opset;
            return std::format("{} in {}", operatorsOf(model), exported(model).opset);
        };
        const std::string old =
            "a = Clip <min = -0.5> (x) \n b = Slice <starts = [1], ends = [3], axes = [2]> (a) \n"
            "c = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 1], value = 7.0> (b) \n d, e = Split <axis = 1> (c) \n y, "
            "i = TopK <k = 2> (e)";
        QCOMPARE(movedTo(21, old, 9), "Clip Slice Pad Split TopK in 21");
        Model raised = modelFromText("g (float[1,2,4,4] x) => (float[A,B,C,D] y) { " + old + " }", 9);
        raised.metadata.opsets[""] = 21;
        Model lowered = exported(raised).model;
        lowered.metadata.opsets[""] = 9;
        QCOMPARE(exported(lowered).opset, 9);
        QCOMPARE(differenceBetween(exported(lowered).model.graph, raised.graph), 0);

        QCOMPARE(movedTo(21, "y = Upsample <scales = [1.0, 1.0, 2.0, 3.0]> (x)", 7), "Resize in 21");
        QCOMPARE(movedTo(11, "y = Upsample <mode = \"linear\", scales = [1.0, 1.0, 2.0, 2.0]> (x)", 7),
                 "Resize in 11");
        QCOMPARE(
            movedTo(21,
                    "g = Transpose <perm = [0, 2, 3, 1]> (x) \n y = GridSample <mode = \"bicubic\"> (x, g)",
                    16),
            "Transpose GridSample in 21");
        QCOMPARE(movedTo(13, "y, z = Split <axis = 1, num_outputs = 2> (x)", 18), "Split in 13");
        QCOMPARE(movedTo(13,
                         "p = Constant <value = int64[8] {0, 0, 1, 1, 0, 0, 1, 1}> () \n y = Pad <mode = "
                         "\"wrap\"> (x, p)",
                         19),
                 "Constant Pad in 21");
    }

    void aGraphThatWeCannotOpenFollowsTheValuesThatItReads() {
        Model model = modelFromText(
            "g (float[2] x) => (float[2] y) { [act] a = Relu(x) \n"
            "[odd] y = acme.Odd <body = inner (float[2] v) => (float[2] r) { r = Add(v, a) }> (x) }");
        QVERIFY(exported(model).model.graph == model.graph);
        model.graph = Sketch{model.graph}.add("minus", "Neg", "act").wire("odd", 1, "minus").graph;
        QCOMPARE(formatAttribute(exported(model).model.graph.findNode("odd")->attributes.at("captured:")),
                 "minus");
    }

    void aCustomOperatorMayBeInABranch() {
        QCOMPARE(exported(modelFromText("g (bool c, float[1] x) => (float[1] y) { y = If(c) <"
                                        "then_branch = t () => (float[1] a) { a = acme.Odd(x) }, else_branch "
                                        "= e () => (float[1] b) { b = Neg(x) }> }"))
                     .operators,
                 "If(Odd | Neg)");
    }

    void anUnknownOperatorIsWrittenAsItCame() {
        const Model model = modelFromText("g (float[N,2] x) => (float[N,5] y) { [first] a, , c = "
                                          "acme.Odd <gain = 2.0, tags = [\"p\", \"q\"]> (x, , x) \n"
                                          "[second] y = Frobnicate <sizes = [5]> (a, c) }",
                                          17);
        const Exported result = exported(model, false);
        QVERIFY(result.model.graph == model.graph);
        QCOMPARE(result.interface, "x: f32 N×2 -> y: f32 N×5");
        QCOMPARE(result.warnings, "");
    }
};

TY_SUITE("export_operators", ExportOperatorsTest);

} // namespace ty::test

#include "export_operators_test.moc"

#include <onnx/defs/schema.h>
