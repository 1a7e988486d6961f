#include "engine/anatomy/part_groups.h"
#include "engine/edit/collapsed_groups.h"
#include "engine/io/model_file.h"
#include "engine/ir/bodies.h"
#include "engine/layout/bundles.h"
#include "engine/layout/layered_layout.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "engine/profile/role_totals.h"
#include "engine/profile/step_names.h"
#include "tests/support/random_graph.h"
#include "tests/support/suite.h"
#include "tests/support/transformers.h"

namespace ty::test {

class AnatomyTest : public QObject {
    Q_OBJECT
    using enum TransformerKind;

    static Model collapsed(TransformerKind kind, int layers) {
        Model model{smallTransformer(kind, layers).graph};
        collapseIfImported(model);
        return model;
    }

    /// The groups in a body by name, and the other nodes by operator.
    static std::string boxesIn(const Graph& graph, const std::string& path) {
        std::multiset<std::string> boxes;
        const Node* group = graph.findNode(path);
        for (const NodeId id : graph.childrenOf(group ? group->id : topLevel)) {
            if (const Node& node = graph.node(id); !isInterface(node))
                boxes.insert(node.hasBody() ? localName(graph, node) : node.op);
        }
        return join(boxes, ", ");
    }

private slots:
    void aDecoderLooksLikeItsPaper() {
        const Graph graph = collapsed(Llama, 3).graph;
        QCOMPARE(boxesIn(graph, ""), "Embedding, Head, Layers, Masks");
        QCOMPARE(boxesIn(graph, "Layers"), "Layer 0, Layer 1, Layer 2");
        QCOMPARE(boxesIn(graph, "Layers/Layer 1"), "Add, Add, Attention, Feed-forward, RMSNorm, RMSNorm_2");
        QCOMPARE(boxesIn(graph, "Layers/Layer 1/Feed-forward"), "MatMul, MatMul, MatMul, SwiGLU");
        TY_CONTAINS(boxesIn(graph, "Layers/Layer 1/Attention"), "Dot product");
        TY_CONTAINS(boxesIn(graph, "Layers/Layer 1/Attention"), "Rotary embedding, Rotary embedding_2");
        QCOMPARE(boxesIn(graph, "Head"), "MatMul, RMSNorm");
    }

    void normsAfterTheSumsAndBlocksSideBySideMakeLayersToo() {
        const Graph bert = collapsed(Bert, 2).graph;
        QCOMPARE(boxesIn(bert, "Layers/Layer 1"),
                 "Add, Add, Attention, Feed-forward, LayerNorm, LayerNorm_2");
        QCOMPARE(boxesIn(bert, "Layers/Layer 0/Feed-forward"), "GELU, MatMul, MatMul");
        QCOMPARE(boxesIn(bert, "Head"), "MatMul");
        QCOMPARE(boxesIn(collapsed(Parallel, 2).graph, "Layers/Layer 0"),
                 "Add, Add, Attention, Feed-forward, LayerNorm");
    }

    /// As in Whisper's merged decoder, the mask also reads the length of the cache.
    void layersAreFoundInABranch() {
        Sketch sketch = smallTransformer(Llama, 2);
        const Graph plain = sketch.graph;
        sketch.input("flag", "1", "bool");
        for (const Node* input : plain.nodesOf(own::input))
            sketch.add(input->name + "?", "Switch", input->name + ", flag");
        for (const Node& node : plain.nodes()) {
            for (const int port : node.wiredPorts()) {
                if (const Node& source = plain.node(node.wire(port)->node); source.is(own::input))
                    sketch.wire(node.name, port, source.name + "?:1");
            }
        }
        sketch.add("count", "Size", "past.0.key?:1").add("real", "Cast", "count", "to=1");
        sketch.add("shifted", "Add", "mask?:1, real").wire(plain.nodesOf("Abs")[0]->name, 0, "shifted");

        collapseByParts(sketch.graph, builtinOperators());
        QCOMPARE(boxesIn(sketch.graph, "Layers"), "Layer 0, Layer 1");
    }

    void aStoredDocumentKeepsItsStackAndBundles() {
        const Graph graph =
            loadModel(TENSORYARD_SOURCE_DIR "/tests/formats/1/transformer.tyard", builtinOperators()).graph;
        QCOMPARE(layersIn(graph, graph.findNode("Layers")->id).size(), 2U);
        QVERIFY(partKindOf(*graph.findNode("Layers/Layer 1/Feed-forward")) == PartKind::FeedForward);
        QCOMPARE(cacheBundlesIn(graph, graph.childrenOf(topLevel)).size(), 8U);
    }

    void theBoxesChangeNoResultAndNoExport() {
        const Scratch scratch;
        for (const TransformerKind kind : {Bert, Llama, Parallel}) {
            const Graph plain = smallTransformer(kind, 2).graph;
            Model model = collapsed(kind, 2);
            QCOMPARE(runOnce(reopened(model.graph)), runOnce(plain));
            saveModel(scratch / "plain.onnx", {plain});
            saveModel(scratch / "boxed.onnx", model);
            const Model imported = loadModel(scratch / "boxed.onnx", builtinOperators());
            QCOMPARE(imported.graph.size(),
                     loadModel(scratch / "plain.onnx", builtinOperators()).graph.size());
            expandAllGroups(model.graph);
            QVERIFY(model.graph == plain);
        }
    }

    void theCacheIsLaidOutAsTwoBundles() {
        Model model = collapsed(Llama, 3);
        placeUnplaced(model);
        std::set<std::pair<int, int>> spots;
        for (const NodeId id : model.graph.childrenOf(topLevel))
            spots.emplace(model.positions.at(id).x, model.positions.at(id).y);
        QCOMPARE(spots.size(), 4U + 4U + 2U); // The boxes; ids, mask, angles and logits; and the bundles.
    }

    void eachRoleGetsTheFlopsOfItsLayers() {
        const Graph graph = smallTransformer(Llama, 3).graph;
        const ProfileReport report =
            profileOf(Session(graph, {.settings = {.backend = BackendKind::Reference}}), 1);
        const NodeRoles roles = transformerAnatomyOf(graph, builtinOperators()).roles();
        std::map<Role, double> flops;
        for (const StepProfile& step : report.profile.steps) {
            if (graph.node(step.info.nodes.front()).is("MatMul"))
                flops[roleOf(roles, step.info.nodes.front())] += step.info.flops;
        }
        const std::map<Role, double> expected{{Role::Attention, 3 * 2 * (4 * 4 * 8 * 8 + 2 * 4 * 7 * 8)},
                                              {Role::FeedForward, 3 * 2 * 3 * 4 * 8 * 16},
                                              {Role::Head, 2 * 4 * 8 * 5}};
        QVERIFY(flops == expected);
        double share = 0;
        for (const RoleTotals& each : totalsByRole(report.profile, roles))
            share += each.totals.share;
        QCOMPARE(share, 1.0);
    }

    void aModelWithoutLayersHasNoRolesAndCollapsesSafely() {
        for (int seed = 0; seed < 25; ++seed) {
            const Graph plain = randomGraph(seed);
            QVERIFY(anatomyOf(plain, builtinOperators()).roles().empty());
            Graph graph = plain;
            collapseByParts(graph, builtinOperators());
            expandAllGroups(graph);
            QVERIFY(graph == plain);
        }
    }

    void aBrokenTransformerStillOpens() {
        const Graph whole = smallTransformer(Llama, 2).graph;
        for (const NodeId id : whole.nodeIds()) {
            Graph broken = whole;
            if (indexOf(id) % 2 == 0)
                broken.remove({id});
            else
                broken.update(id, [](Node& node) { node.domain = "unknown"; });
            Model model{broken};
            collapseModel(model);
            placeUnplaced(model);
            expandAllGroups(model.graph);
            QVERIFY2(model.graph == broken, whole.node(id).name.c_str());
        }
    }

    void aShortenedNameKeepsItsLayer() {
        const auto within = [](const std::string& title, std::size_t letters) {
            return keepingLayerNumber(title,
                                      [letters](const std::string& text) { return text.size() <= letters; });
        };
        const std::string title = "/model/decoder/layers.12/fc1/MatMul + Add";
        QCOMPARE(within(title, 99), title);
        QCOMPARE(within(title, 35), "decoder/layers.12/fc1/MatMul + Add");
        QCOMPARE(within(title, 5), "12/fc1/MatMul + Add");
        QCOMPARE(within("reorder for /layer3/layer3.1/conv2/Conv", 5), "reorder for layer3.1/conv2/Conv");
        QCOMPARE(within("/lm_head/MatMul_2 + Add", 5), "");
    }
};

TY_SUITE("anatomy", AnatomyTest);

} // namespace ty::test

#include "anatomy_test.moc"
