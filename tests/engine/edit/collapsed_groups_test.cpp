#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/edit/collapsed_groups.h"
#include "engine/io/model_file.h"
#include "engine/ir/verifier.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class CollapsedGroupsTest : public QObject {
    Q_OBJECT

    static Sketch twoStages() {
        Sketch sketch;
        sketch.input("x", "1x4x6x6");
        std::string last = "x";
        for (const std::string scope : {"layer1/0/", "layer1/1/", "layer2/0/", "layer2/1/"}) {
            sketch.add(scope + "conv", "Conv", last, "filters=4")
                .add(scope + "norm", "BatchNormalization", scope + "conv")
                .add(scope + "add", "Add", std::format("{}norm, {}", scope, last))
                .add(scope + "relu", "Relu", scope + "add");
            last = scope + "relu";
        }
        return sketch.add("y", "Output", last);
    }

    static std::string namesIn(const Graph& graph, NodeId scope) {
        Texts names;
        for (const NodeId id : graph.childrenOf(scope)) {
            if (!graph.node(id).op.starts_with("Body"))
                names.push_back(graph.node(id).name);
        }
        std::ranges::sort(names);
        return join(names, " ");
    }

    static std::multiset<std::vector<NodeId>> primitivesOf(const Graph& graph) {
        const Session session(graph, {});
        std::multiset<std::vector<NodeId>> primitives;
        for (const StepInfo& step : session.steps())
            primitives.insert(step.nodes);
        return primitives;
    }

private slots:
    void scopesInNamesBecomeNestedGroups() {
        Model model{twoStages().graph};
        collapseByNames(model);
        QCOMPARE(namesIn(model.graph, topLevel), "layer1 layer2 x y");
        QCOMPARE(namesIn(model.graph, model.graph.findNode("layer2")->id), "layer2/0 layer2/1");
        QCOMPARE(primitivesOf(model.graph), primitivesOf(twoStages().graph));
        QCOMPARE(runOnce(reopened(model.graph)), runOnce(twoStages().graph));
    }

    void aCollapsedModelExportsToTheSameBytes() {
        const Scratch scratch;
        Model model{twoStages().graph};
        saveModel(scratch / "model.onnx", model);
        const std::string plain = readFile(scratch / "model.onnx");
        collapseByNames(model);
        saveModel(scratch / "model.onnx", model);
        QVERIFY(readFile(scratch / "model.onnx") == plain);
    }

    void aShortOrDrawnModelIsLeftAsItIs() {
        Model model{twoStages().graph};
        collapseIfImported(model);
        QVERIFY(model.graph == twoStages().graph);
    }

    void arithmeticOnShapesIsTuckedAway() {
        Sketch sketch;
        sketch.input("x", "2x3x4")
            .add("size", "Shape", "x", "end=1")
            .add("rest", "Constant", "", "value=i64 [-1]")
            .add("target", "Concat", "size, rest", "axis=0")
            .add("flat", "Reshape", "x, target")
            .add("y", "Output", "flat");
        Model model{sketch.graph};
        collapseByNames(model);
        QCOMPARE(namesIn(model.graph, topLevel), "flat flat shape x y");
        QCOMPARE(runOnce(model.graph), runOnce(sketch.graph));
    }

    void whatPreparesASecondInputIsTuckedAway() {
        Sketch sketch = twoStages();
        sketch.input("mask", "6x6").add("one", "Constant", "", "value=1").add("open", "Sub", "one, mask");
        sketch.add("size", "Abs", "open").add("minus", "Neg", "size").add("factor", "Exp", "minus");
        sketch.add("masked", "Mul", "layer2/1/relu, factor").wire("y", 0, "masked");
        Model model{sketch.graph};
        collapseByNames(model);
        QCOMPARE(namesIn(model.graph, model.graph.findNode("mask prepared")->id),
                 "factor minus one open size");
        QCOMPARE(runOnce(model.graph), runOnce(sketch.graph));
    }

    void anyScopesChangeNoResultAndExpandExactly() {
        std::size_t groups = 0;
        for (int seed = 0; seed < 25; ++seed) {
            const Graph plain = randomGraph(seed);
            Graph graph = plain;
            Random random(seed);
            int stage = 0;
            int block = 0;
            collapseByScope(graph, builtinOperators(), [&](const Node& /*node*/) {
                stage += random.integer(0, 11) == 0 ? 1 : 0;
                block += random.integer(0, 5) == 0 ? 1 : 0;
                return Texts{std::format("s{}", stage % 3), std::format("s{}/{}", stage % 3, block)};
            });
            verify(graph);
            groups += graph.nodesOf(own::module).size() - plain.nodesOf(own::module).size();
            QCOMPARE(join(runOnce(graph), "|", text), join(runOnce(plain), "|", text));
            expandAllGroups(graph);
            QVERIFY2(graph == plain, std::to_string(seed).c_str());
        }
        QCOMPARE_GT(groups, 25U);
    }
};

TY_SUITE("collapsed_groups", CollapsedGroupsTest);

} // namespace ty::test

#include "collapsed_groups_test.moc"
