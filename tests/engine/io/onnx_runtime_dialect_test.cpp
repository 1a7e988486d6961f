#include "engine/io/model_file.h"
#include "engine/io/onnx/import/import.h"
#include "engine/ops/builtin.h"
#include "tests/support/exports.h"
#include "tests/support/suite.h"

#include <onnx/onnx_pb.h>

namespace ty::test {

/// ONNX Runtime's own operators. tests/models/check_other_tools.py compares their answers with its answers.
class OnnxRuntimeDialectTest : public QObject {
    Q_OBJECT

    /// In the text, the domain is written as "acme".
    static Model inDomain(const std::string& text, const std::string& domain = "com.microsoft") {
        onnx::ModelProto model = parseOnnxModel(onnxFromText(text));
        model.mutable_opset_import(1)->set_domain(domain);
        for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
            if (node.domain() == "acme")
                node.set_domain(domain);
        }
        const Scratch scratch;
        return loadModel(scratch.write("model.onnx", model.SerializeAsString()), builtinOperators());
    }

    static Model attention(const std::string& call) {
        return inDomain("g (float[2,16,32] x, float[32,96] w, int32[2,16] mask, int32[2,1,16,16] square) => "
                        "(float[2,16,32] y) { [it] y = acme.Attention " +
                        call + " }");
    }

private slots:
    void anOperatorBecomesAModuleOfItsName() {
        const Graph graph = attention("<num_heads = 2> (x, w)").graph;
        QVERIFY(graph.findNode("it")->is(own::module));
        QCOMPARE(formatAttribute(graph.findNode("it")->attributes.at("module")), "Attention");
    }

    void attentionRunsAsOneStep() {
        if (!hasVectorKernels())
            TY_SKIP("This processor lacks AVX2.");
        const Session session(attention("<num_heads = 2, unidirectional = 1> (x, w, , mask)").graph, {});
        QCOMPARE(std::ranges::count(session.steps(), "attention", &StepInfo::kind), 1);
    }

    void gradientsFlowThroughAFusedOperator() {
        const Graph graph =
            inDomain("g (float[1,2] x) => (float[1,1] y) <float[2,1] w = {2, 3}> { "
                     "y = acme.FusedGemm <activation = \"LeakyRelu\", activation_alpha = 0.5> (x, w) }")
                .graph;
        QCOMPARE(graph.weights().at("w").role, WeightRole::Trainable);
        QCOMPARE(resultsOf(graph, withGradients(withInputs({{"x", "[[1, -2]]"}}), graph, "x, w")),
                 "[[-2]] | [[1, 1.5]] | [[0.5], [-1]]");
    }

    void anUnsupportedFormIsRefusedByName_data() {
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("reason");
        QTest::newRow("option") << "<num_heads = 2, do_rotary = 1> (x, w)"
                                << "its attribute 'do_rotary' is supported only when it is 0";
        QTest::newRow("new attribute") << "<num_heads = 2, window = 4> (x, w)"
                                       << "its attribute 'window' is not supported";
        QTest::newRow("input") << "<num_heads = 2> (x, w, , , , , mask)"
                               << "its input 'past_sequence_length' is not supported";
        QTest::newRow("mask") << "<num_heads = 2> (x, w, , square)" << "a mask of rank 4 is not supported";
        QTest::newRow("no attribute") << "(x, w)" << "it lacks the attribute 'num_heads'";
        QTest::newRow("no input") << "<num_heads = 2> (x)" << "it lacks the input 'weights'";
        QTest::newRow("wrong type") << "<num_heads = 2.0> (x, w)"
                                    << "its attribute 'num_heads' has the wrong type";
        QTest::newRow("no heads") << "<num_heads = 0> (x, w)" << "it needs at least one head, not 0";
    }

    void anUnsupportedFormIsRefusedByName() {
        QFETCH(const QString, call);
        QFETCH(const QString, reason);
        const Model model = attention(call.toStdString());
        QCOMPARE(Sketch{model.graph}.problems(),
                 "it: this com.microsoft.Attention cannot run: " + reason.toStdString());
        QVERIFY(exported(model, false).model.graph == model.graph);
    }

    void theBlockedLayoutIsRefusedWithTheRemedy() {
        TY_FAILS_WITH(inDomain("g (float[1,16,2,2] x) => (float[1,16,2,2] y) { y = acme.ReorderInput(x) }",
                               "com.microsoft.nchwc"),
                      "save it again with graph_optimization_level set to ORT_ENABLE_EXTENDED");
    }
};

TY_SUITE("onnx_runtime_dialect", OnnxRuntimeDialectTest);

} // namespace ty::test

#include "onnx_runtime_dialect_test.moc"
