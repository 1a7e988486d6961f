#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/edit/modules.h"
#include "engine/edit/parameters.h"
#include "engine/ir/bodies.h"
#include "engine/ir/verifier.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class ModulesTest : public QObject {
    Q_OBJECT

    static Sketch twoInstances() {
        Sketch sketch;
        sketch.input("x", "1x2")
            .add("block1", "Module", "x")
            .add("block1/layer", "Gemm", "block1/in", "units=3")
            .wire("block1/out", 0, "block1/layer");
        addInstance(sketch.graph, builtinOperators(), sketch.id("block1"));
        return sketch.wire("block2", 0, "block1").output("block2");
    }

    static std::set<std::vector<NodeId>> fusedNodes(const Graph& graph) {
        const Session session(graph, {});
        std::set<std::vector<NodeId>> chains;
        for (const StepInfo& step : session.steps()) {
            if (step.nodes.size() > 1)
                chains.insert(step.nodes);
        }
        return chains;
    }

private slots:
    void instancesHaveTheirOwnShapesSettingsAndWeights() {
        Sketch sketch = twoInstances();
        QCOMPARE(sketch.problems(), "");
        QCOMPARE(toString(sketch.graph.weights().at("block1/layer.weight").tensor.extents()), "3×2");
        QCOMPARE(toString(sketch.graph.weights().at("block2/layer.weight").tensor.extents()), "3×3");
        sketch.set("block2/layer", "units=5");
        QCOMPARE(sketch.typeOf("block1") + ", " + sketch.typeOf("block2"), "f32 1×3, f32 1×5");
        QCOMPARE(parameterCount(sketch.graph, builtinOperators(), sketch.graph.node(sketch.id("block2"))),
                 20);
        QCOMPARE(reopened(sketch.graph).weights(), sketch.graph.weights());
        QCOMPARE(runOnce(reopened(sketch.graph))[0], runOnce(sketch.graph)[0]);
    }

    void aChangeOfWiringReachesEveryInstanceAndKeepsTheirWeights() {
        Sketch sketch = twoInstances();
        const Graph before = sketch.graph;
        sketch.add("block1/relu", "Relu", "block1/layer")
            .wire("block1/out", 0, "block1/relu")
            .add("block1/raw", "BodyOutput", "block1/layer");
        moveNode(sketch.graph, sketch.id("block1/layer"), sketch.id("block1"), "dense");
        propagateToInstances(before, sketch.graph, builtinOperators());
        verify(sketch.graph);
        QVERIFY(haveSameWiring(sketch.graph, sketch.id("block1"), sketch.id("block2")));
        QCOMPARE(sketch.graph.node(sketch.id("block2")).outputCount(), 2);
        QCOMPARE(sketch.graph.weights(), before.weights());
        QCOMPARE(stepsOfKind(Session(sketch.graph, {}), "matmul"),
                 "block1/dense + block1/relu; block2/dense + block2/relu");
    }

    void removingAPortKeepsTheWiresOfTheOthers() {
        Sketch sketch;
        sketch.input("a", "1")
            .input("b", "2")
            .add("block", "Module", "a")
            .add("block/second", "BodyInput", "")
            .wire("block", 1, "b");
        sketch.add("block/last", "BodyOutput", "block/second").output("block:1");
        removeWithPorts(sketch.graph, {sketch.id("block/in"), sketch.id("block/out")});
        verify(sketch.graph);
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"b", "[4, 5]"}})), "[4, 5]");
    }

    void groupingAndUngroupingChangeNoResultAndNoStep() {
        for (std::uint64_t seed = 0; seed < 25; ++seed) {
            const Graph original = randomGraph(seed);
            Graph graph = original;
            // Any stretch of a topological order can be grouped.
            std::vector<NodeId> inner = analyze(graph, builtinOperators()).order;
            std::erase_if(inner, [&](NodeId id) {
                return graph.node(id).is(own::input) || graph.node(id).is(own::output);
            });
            const auto third = std::ssize(inner) / 3;
            const NodeId small = groupNodes(graph, {inner.begin() + third, inner.end() - third});
            std::set<NodeId> outer(inner.end() - third, inner.end());
            outer.insert(small);
            const NodeId large = groupNodes(graph, outer);
            verify(graph);
            QVERIFY(!analyze(graph, builtinOperators()).hasErrors());
            QVERIFY(runOnce(reopened(graph), {{BackendKind::Reference}}) ==
                    runOnce(original, {{BackendKind::Reference}}));
            QCOMPARE(fusedNodes(graph), fusedNodes(original));
            ungroupModule(graph, large);
            ungroupModule(graph, small);
            QVERIFY(graph == original);
        }
    }

    void groupingRefusesACycleOrAnInput() {
        Sketch sketch;
        sketch.input("x", "2").add("a", "Neg", "x").add("b", "Neg", "a").add("c", "Neg", "b");
        TY_FAILS_WITH(groupNodes(sketch.graph, {sketch.id("a"), sketch.id("c")}),
                      "b lies between the selected nodes");
        TY_FAILS_WITH(groupNodes(sketch.graph, {sketch.id("x")}), "x is an input or output");
    }

    void aGateOnAModuleStopsAllOfIt() {
        Sketch sketch;
        sketch.input("x", "scalar")
            .input("p", "scalar", "bool")
            .add("gate", "Switch", "x, p")
            .add("block", "Module", "x")
            .wire("block", gatePort, "gate:1");
        sketch.add("block/seven", "Constant", "", "value=7")
            .add("block/less", "Neg", "block/seven")
            .wire("block/out", 0, "block/less");
        sketch.add("merge", "Merge", "gate:0, block").output("merge");
        QCOMPARE(sketch.problems(), "");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "1"}, {"p", "true"}})), "-7");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "1"}, {"p", "false"}})), "1");
    }

    void problemsNameTheInstanceAndThePort() {
        Sketch sketch = twoInstances();
        QCOMPARE(sketch.wire("block2", 0, "_").problems(), "block2: in is not connected");
        sketch.input("image", "1x3x4x4").wire("block2", 0, "image");
        TY_CONTAINS(sketch.problems(), "block2/layer: expected batch × features");
        sketch.graph.connect({sketch.id("block2/layer"), 0}, Value{sketch.id("x"), 0});
        TY_FAILS_WITH(verify(sketch.graph), "a wire cannot enter or leave a module");
    }

    void aNodeWithoutALoweringRunsBetweenOneDnnNeighbours() {
        Sketch sketch;
        sketch.input("x", "1x16x6x6")
            .add("before", "Conv", "x")
            .add("odd", "Hardmax", "before")
            .add("after", "Conv", "odd")
            .output("after");
        const Session session(sketch.graph, {});
        std::string marks;
        for (const StepInfo& step : session.steps()) {
            if (step.kind != "reorder" && step.kind != "input")
                marks += step.title() + (step.impl == portableImpl ? " portable; " : " oneDNN; ");
        }
        QCOMPARE(marks, "before oneDNN; odd portable; after oneDNN; ");
        QVERIFY(relativeError(runOnce(sketch.graph)[0],
                              runOnce(sketch.graph, {{BackendKind::Reference}})[0]) < 1e-5);
    }

    void anOnnxFunctionIsAModuleWithAttributesForEachCall() {
        const Graph graph = importText(R"(
            main (float[1, 2] x) => (float[1, 2] y) <float[2, 2] w = {1, 0, 0, 1}> {
                [first] h = acme.Scaled <factor = 3.0> (x, w)
                [second] y = acme.Scaled (h, w)
            }
            <domain: "acme", opset_import: ["" : 21]>
            Scaled <factor: float = 2.0> (a, weight) => (b) { [layer] b = Gemm <alpha: float = @factor> (a, weight) })");
        QCOMPARE(instancesOf(graph, "Scaled").size(), 2U);
        QVERIFY(haveSameWiring(graph, graph.findNode("first")->id, graph.findNode("second")->id));
        QCOMPARE(graph.weights().at("w").role, WeightRole::Trainable);
        QCOMPARE(resultsOf(reopened(graph), withInputs({{"x", "[[1, 2]]"}})), "[[6, 12]]");
    }

    void aFunctionThatCallsItselfIsRefused() {
        TY_FAILS_WITH(importText(R"(
            main (float x) => (float y) { y = acme.Again (x) }
            <domain: "acme", opset_import: ["acme" : 1]> Again (a) => (b) { b = acme.Again (a) })"),
                      "nested more than 32 deep");
    }
};

TY_SUITE("modules", ModulesTest);

} // namespace ty::test

#include "modules_test.moc"
