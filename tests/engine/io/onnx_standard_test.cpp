#include "engine/io/onnx/import/import.h"
#include "engine/io/onnx/tensor.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <onnx/defs/schema.h>
#include <onnx/onnx_pb.h>

namespace ty::test {

class OnnxStandardTest : public QObject {
    Q_OBJECT

    static std::string resultFor(const std::string& model, const std::string& input,
                                 int opset = defaultOpset) {
        return resultsOf(importText(model, opset), withInputs({{"x", input}}));
    }

private slots:
    void ordinaryFilesGiveTheRightResult_data() {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("input");
        QTest::addColumn<QString>("expected");
        QTest::newRow("an empty name is no edge")
            << R"(g (float[2] x) => (float[2] y) <float one = {1}> { y = Clip(x, , one) })" << "[-2, 3]"
            << "[-2, 1]";
        QTest::newRow("no window starts in the padding")
            << "g (float[1,1,5] x) => (float[1,1,2] y) { y = MaxPool <kernel_shape = [3], strides = [3], "
               "pads = [1, 1], ceil_mode = 1> (x) }"
            << "[[[1, 2, 3, 4, 5]]]" << "[[[2, 5]]]";
        QTest::newRow("the overhang is not counted")
            << "g (float[1,1,4] x) => (float[1,1,3] y) { y = AveragePool <kernel_shape = [3], strides = [2], "
               "pads = [1, 1], ceil_mode = 1, count_include_pad = 1> (x) }"
            << "[[[1, 2, 3, 4]]]" << "[[[1, 3, 2]]]";
        QTest::newRow("an empty tensor is joined")
            << "g (float[3] x) => (float[3] y) <float[0] none = {}> { y = Concat <axis = 0> (none, x) }"
            << "[1, 2, 3]" << "[1, 2, 3]";
        QTest::newRow("nodes share a name, or have none")
            << "g (float[1] x) => (float[1] y) { [twin] y = Sub(b, a) \n [twin] b = Mul(a, a) \n a = Neg(x) }"
            << "[3]" << "[12]";
        for (const auto& [bound, expected] : {std::pair{"0", "5"}, {"9", "6"}}) {
            QTest::addRow("an If reads outer values, above %s", bound)
                << QString("g (float x) => (float y) <float w = {2}, float bound = {%1}> { p = Greater(x, "
                           "bound) \n y = If (p) <"
                           "then_branch = t () => (float a) { a = Add(x, w) }, else_branch = e () => (float "
                           "b) { b = Mul(x, w) }> }")
                       .arg(bound)
                << "3" << expected;
        }
    }

    void ordinaryFilesGiveTheRightResult() {
        QFETCH(const QString, model);
        QFETCH(const QString, input);
        QFETCH(const QString, expected);
        QCOMPARE(resultFor(model.toStdString(), input.toStdString()), expected.toStdString());
    }

    void shapeArithmeticFoldsAway() {
        const Graph graph = importText(
            "g (float[N,T,2] x) => (float[N,M] y) <int64[1] rest = {-1}> { sizes = Shape <end = 1> (x) \n "
            "target = Concat <axis = 0> (sizes, rest) \n flat = Reshape(x, target) \n y = Relu(flat) }");
        Session session(graph, withInputs({{"x", "[[[1, -2], [3, 4]]]"}}));
        session.run();
        QCOMPARE(text(session.output(0)), "[[1, 0, 3, 4]]");
        QVERIFY(session.program()->sections().size() == 1);
        QCOMPARE(stepsOfKind(session, "shape") + stepsOfKind(session, "concat"), "");
    }

    void shapesMayDependOnData() {
        const std::string model = "g (float[N] x) => (float[M] y) <int64[1] flat = {-1}> { places = "
                                  "NonZero(x) \n list = Reshape(places, flat) \n "
                                  "kept = Gather(x, list) \n count = Shape(kept) \n ones = ConstantOfShape "
                                  "<value = float[1] {1}> (count) \n y = Add(kept, ones) }";
        QCOMPARE(resultFor(model, "[0, 4, 0, 6]"), "[5, 7]");
        QCOMPARE(resultFor(model, "[0, 0]"), "[]");
    }

    /// PyTorch writes this for a squeeze of an axis whose size is open.
    void aBranchThatIsNotTakenMayNotFitTheShapes() {
        const std::string model = "g (float[N,T] x) => (float[] y) <int64[1] one = {1}> { size = Shape "
                                  "<start = 1> (x) \n p = Equal(size, one) \n y = If (p) <"
                                  "then_branch = t () => (float[] a) { a = Squeeze(x, one) }, else_branch = "
                                  "e () => (float[] b) { b = Identity(x) }> }";
        QCOMPARE(resultFor(model, "[[1], [2]]"), "[1, 2]");
        QCOMPARE(resultFor(model, "[[1, 2]]"), "[[1, 2]]");
    }

    void aScanRunsAlongAnyAxisInEitherDirection() {
        const auto scan = [](const std::string& settings) {
            return resultFor("g (float[2,3] x) => (float[] all) <float[2] zero = {0, 0}, float step = {10}> "
                             "{ last, all = Scan <num_scan_inputs = 1, scan_input_axes = [-1], " +
                                 settings +
                                 "body = b (float[2] sum, float[2] next) => (float[2] out, float[2] shown) { "
                                 "out = Add(sum, next) \n shown = Mul(out, step) }> (zero, x) }",
                             "[[1, 2, 3], [4, 5, 6]]");
        };
        QCOMPARE(scan(""), "[[10, 40], [30, 90], [60, 150]]");
        QCOMPARE(scan("scan_output_axes = [1], "), "[[10, 30, 60], [40, 90, 150]]");
        QCOMPARE(scan("scan_input_directions = [1], scan_output_directions = [1], scan_output_axes = [-1], "),
                 "[[60, 50, 30], [150, 110, 60]]");
    }

    void aCompositeOperatorOpensAsAModule() {
        if (!onnx::OpSchemaRegistry::Schema("Swish"))
            TY_SKIP("This libonnx is older than Swish.");
        const Graph graph = importText("g (float[2] x) => (float[2] y) { [one] a = Swish <alpha = 0.0> (x) "
                                       "\n [two] y = Swish <alpha = 0.0> (a) }",
                                       24);
        for (const char* name : {"one", "two"})
            QCOMPARE(*attributeOf<std::string>(*graph.findNode(name), "module"), "Swish");
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[4, -8]"}})), "[1, -2]");
    }

    void anUnknownOperatorKeepsItsSubgraphAndWhatThatReads() {
        const Graph graph = importText("g (float[1] x) => (float[1] y) { [up] a = Neg(x) \n [it] y = "
                                       "acme.Map <body = b (float e) => (float r) { r = Add(e, a) }> (x) }");
        const Node& node = *graph.findNode("it");
        QVERIFY(node.attributes.contains("opaque:body"));
        QCOMPARE(*attributeOf<Texts>(node, "captured:"), Texts{"a"});
        QCOMPARE(graph.node(node.wire(1)->node).name, "up");
        QVERIFY(reopened(graph).findNode("it")->attributes == node.attributes);

        SessionOptions options = withInputs({{"x", "[2]"}});
        options.asFarAsValid = true;
        options.taps = {findValue(graph, "a")};
        QCOMPARE(resultsOf(graph, options), "[-2]");
    }

    /// With as many columns as channels, the newer rule would give a wrong answer and no error.
    void anOldSlopeStaysOnTheChannels() {
        QCOMPARE(
            resultFor(
                "g (float[1,2,2] x) => (float[1,2,2] y) <float[2] slope = {1, 10}> { y = PRelu(x, slope) }",
                "[[[-1, -2], [-3, -4]]]", 6),
            "[[[-1, -2], [-30, -40]]]");
    }

    void anOpsetThatCannotBeLiftedIsNamed() {
        TY_FAILS_WITH(importText("g (float[1] x) => (float[1] y) { y = Frobnicate(x) }", 3),
                      "it uses opset 3, and could not be lifted to opset 7");
    }

    void aSparseConstantIsFilledIn() {
        onnx::SparseTensorProto sparse;
        sparse.add_dims(2);
        sparse.add_dims(2);
        fillOnnxTensor(*sparse.mutable_values(), literal("[5, 7]"));
        for (const char* indices : {"i64 [1, 2]", "i64 [[0, 1], [1, 0]]"}) {
            fillOnnxTensor(*sparse.mutable_indices(), literal(indices));
            QCOMPARE(text(denseFromOnnx(sparse, {})), "[[0, 5], [7, 0]]");
        }
        fillOnnxTensor(*sparse.mutable_indices(), literal("i64 [1, 4]"));
        TY_FAILS_WITH(denseFromOnnx(sparse, {}), "its sparse index 4 is outside its shape");
    }

    void onnxRuntimesQuantisedOperatorsRun() {
        onnx::ModelProto model = parseOnnxModel(
            onnxFromText("g (uint8[1,2] x) => (uint8[1,1] y) <float half = {0.5}, float one = {1}, uint8 ten "
                         "= {10}, uint8[2,1] w = {12, 16}, int32[1] b = {4}> { "
                         "twice = com.microsoft.QLinearAdd(x, half, ten, x, half, ten, one, ten) \n y = "
                         "com.microsoft.QGemm(twice, one, ten, w, half, ten, b, half, ten) }"));
        model.mutable_opset_import(1)->set_domain("com.microsoft");
        // x is [1, 3] and w [1, 3], so the result is 2 + 18 + 2, in halves from 10.
        QCOMPARE(resultsOf(importOnnx(model, {}, builtinOperators()), withInputs({{"x", "u8 [[12, 16]]"}})),
                 "u8 [[54]]");
    }
};

TY_SUITE("onnx_standard", OnnxStandardTest);

} // namespace ty::test

#include "onnx_standard_test.moc"
