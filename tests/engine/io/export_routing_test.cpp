#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/routing_record.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "tests/support/exports.h"
#include "tests/support/random_routing.h"
#include "tests/support/suite.h"

#include <onnx/onnx_pb.h>

namespace ty::test {

class ExportRoutingTest : public QObject {
    Q_OBJECT

    static std::string routingOf(const Graph& graph) {
        std::set<std::string> lines;
        const Analysis analysis = analyze(graph, builtinOperators());
        for (const std::string& line : split(dump(graph, analysis), '\n')) {
            if (line.find("= Switch(") != std::string::npos || line.find("= Merge(") != std::string::npos)
                lines.insert(line.substr(0, line.find(" if ")));
        }
        return join(lines, "\n");
    }

    /// Exports the graph, lets another tool change the file, and imports that.
    static Graph afterChange(const Graph& graph, const std::function<void(onnx::ModelProto&)>& change) {
        const Scratch scratch;
        saveModel(scratch / "model.onnx", {graph});
        onnx::ModelProto proto;
        if (!proto.ParseFromString(readFile(scratch / "model.onnx")))
            throw std::logic_error("the export cannot be parsed");
        change(proto);
        return loadModel(scratch.write("changed.onnx", proto.SerializeAsString()), builtinOperators()).graph;
    }

    static SessionOptions onTokens(std::int64_t samples) {
        SessionOptions options;
        options.inputs.tensors["x"] = randomTokens(samples, samples);
        return options;
    }

private slots:
    void randomRoutingMeansTheSameInOnnxAndComesBack() {
        for (std::uint64_t seed = 0; seed < 12; ++seed) {
            Graph graph = randomRouting(seed).routed;
            keepOnly(graph,
                     neededBy(graph, {graph.nodesOf(own::output)[0]->id, graph.nodesOf(own::output)[1]->id}));
            const Exported result = exported({graph});
            QCOMPARE(result.warnings, "");
            QCOMPARE(routingOf(result.model.graph), routingOf(graph));
            QVERIFY(!hasRoutingRecord(result.model.metadata));
            QCOMPARE_LT(differenceBetween(result.model.graph, graph, onTokens(4)), 1e-6);
            const Graph spelt =
                afterChange(graph, [](onnx::ModelProto& proto) { proto.clear_metadata_props(); });
            QVERIFY(!spelt.nodesOf("ScatterND").empty());
            for (const std::int64_t samples : {1, 6})
                QCOMPARE_LT(differenceBetween(spelt, graph, onTokens(samples)), 1e-5);
        }
    }

    void theEarlyExitKeepsItsBranchInAnIfAndItsTrainingPort() {
        const Model model = loadModel(examplePath(), builtinOperators());
        const Exported result = exported(model);
        QCOMPARE(result.interface, "image: f32 N×1×28×28 -> class: f32 N×10");
        TY_CONTAINS(result.operators, "If(Gather Conv Relu MaxPool");
        QCOMPARE(routingOf(result.model.graph), routingOf(model.graph));
        const Graph stored =
            loadModel(TENSORYARD_SOURCE_DIR "/tests/formats/routing-record-1/model.onnx", builtinOperators())
                .graph;
        QCOMPARE(routingOf(stored),
                 "gate = Switch(x, positive) {in_training: true} -> f32 #¬positive×2, f32 #positive×2\n"
                 "merge = Merge(gate:0, neg) -> f32 N×2, i64 N");
    }

    void aFileThatAnotherToolHasRewiredIsTakenAsItIs() {
        Sketch sketch;
        sketch.input("x", "Nx3x4").add("top", "ReduceMax", "x").bind("top", 1, "i64 [1, 2]");
        sketch.add("large", "Greater", "top").bind("large", 1, "1.7").add("gate", "Switch", "x, large");
        sketch.add("neg", "Neg", "gate:1").add("merge", "Merge", "gate:0, neg").output("merge");
        const Graph changed = afterChange(sketch.graph, [](onnx::ModelProto& proto) {
            for (onnx::NodeProto& node : *proto.mutable_graph()->mutable_node()) {
                if (node.name() == "large")
                    node.set_op_type("Less");
            }
        });
        QVERIFY(!changed.nodesOf("NonZero").empty());
        sketch.graph.update(sketch.id("large"), [](Node& node) { node.op = "Less"; });
        QCOMPARE_LT(differenceBetween(changed, sketch.graph, onTokens(6)), 1e-6);
    }

    void oneIndexForTheWholeBatchBecomesNestedIfs() {
        Sketch sketch;
        sketch.input("x", "2").input("i", "scalar", "i64").add("gate", "Switch", "x, i", "ports=3");
        sketch.add("neg", "Neg", "gate:1")
            .add("stop", "StopGradient", "gate:2")
            .add("choice", "StraightThrough", "stop");
        sketch.add("merge", "Merge", "gate:0, neg, choice").output("merge");
        QCOMPARE(routingOf(exported({sketch.graph}).model.graph), routingOf(sketch.graph));
        const Graph spelt =
            afterChange(sketch.graph, [](onnx::ModelProto& proto) { proto.clear_metadata_props(); });
        for (const char* index : {"i64 0", "i64 1", "i64 2"})
            QCOMPARE(differenceBetween(spelt, sketch.graph, withInputs({{"x", "[3, 4]"}, {"i", index}})), 0);
    }

    void rowsOfOpenSizeAndAnIndexAreJoined() {
        Sketch sketch;
        sketch.input("x", "?x?x4").add("top", "ReduceMax", "x", "keepdims=0").bind("top", 1, "i64 [1, 2]");
        sketch.add("large", "Greater", "top").bind("large", 1, "1.7").add("gate", "Switch", "x, large");
        sketch.add("neg", "Neg", "gate:1")
            .add("merge", "Merge", "gate:0, neg")
            .output("merge")
            .output("merge:1");
        const Graph spelt =
            afterChange(sketch.graph, [](onnx::ModelProto& proto) { proto.clear_metadata_props(); });
        for (const std::int64_t samples : {2, 6})
            QCOMPARE(differenceBetween(spelt, sketch.graph, onTokens(samples)), 0);
    }
};

TY_SUITE("export_routing", ExportRoutingTest);

} // namespace ty::test

#include "export_routing_test.moc"
