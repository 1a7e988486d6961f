#include "engine/core/text.h"
#include "engine/edit/extraction.h"
#include "engine/edit/modules.h"
#include "engine/ir/verifier.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class ExtractionTest : public QObject {
    Q_OBJECT

    static Sketch chain() {
        return {importText(
            "g (float[N,2] x, float[N,2] z) => (float[N,2] y) <float[2] w = {10, -20}, float[2] v = {1, 2}> {"
            "[add] sum = Add(x, w) \n [act] positive = Relu(sum) \n [scale] scaled = Mul(positive, v) \n"
            "[join] y = Add(scaled, z) }")};
    }

    static std::string namesOf(const Graph& graph, OperatorName op) {
        return join(graph.nodesOf(op), ", ", [](const Node* node) { return interfaceName(*node); });
    }

    static Graph partOf(const Sketch& sketch, const Texts& names) {
        std::set<NodeId> ids;
        for (const std::string& name : names)
            ids.insert(sketch.id(name));
        Graph part = extractSelection(sketch.graph, builtinOperators(), ids);
        verify(part);
        return part;
    }

private slots:
    void aValueBecomesAnOutputOnce() {
        Graph graph = chain().graph;
        const NodeId output = makeOutput(graph, findValue(graph, "sum"));
        QCOMPARE(makeOutput(graph, findValue(graph, "sum")), output);
        QCOMPARE(namesOf(graph, own::output), "y, sum");
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[[1, 2]]"}, {"z", "[[0, 5]]"}})),
                 "[[11, 5]] | [[11, -18]]");
    }

    void aCutRemovesWhatNoOutputNeeds() {
        Graph graph = chain().graph;
        cutAt(graph, {findValue(graph, "positive"), findValue(graph, "sum")});
        QCOMPARE(namesOf(graph, own::input) + " -> " + namesOf(graph, own::output), "x -> positive, sum");
        QCOMPARE(join(graph.weights() | std::views::keys, ", "), "w");
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[[1, 2]]"}})), "[[11, 0]] | [[11, -18]]");
    }

    void anOldOutputKeepsItsSettingsAndTakesItsPlace() {
        Sketch sketch = chain();
        sketch.set("y", "classes=cat,dog");
        cutAt(sketch.graph, {findValue(sketch.graph, "sum"), findValue(sketch.graph, "y")});
        QCOMPARE(namesOf(sketch.graph, own::output), "sum, y");
        QCOMPARE(formatAttribute(sketch.graph.findNode("y")->attributes.at("classes")), "cat, dog");
    }

    void aCutInAModuleSetsThatInstanceApart() {
        Sketch sketch;
        sketch.input("x", "2").add("block", "Module", "x").add("block/neg", "Neg", "block/in");
        sketch.add("block/act", "Relu", "block/neg").wire("block/out", 0, "block/act");
        const NodeId second = addInstance(sketch.graph, builtinOperators(), sketch.id("block"));
        const std::string name = sketch.graph.node(second).name;
        sketch.wire(name, 0, "block").output(name);
        cutAt(sketch.graph, {{sketch.id(name + "/neg"), 0}});
        QVERIFY(!sketch.graph.findNode(name + "/act"));
        QVERIFY(moduleNameOf(sketch.graph.node(second)) != moduleNameOf(*sketch.graph.findNode("block")));
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[-3, -4]"}})), "[-3, -4]");
    }

    void aRefusedCutChangesNothing() {
        Sketch sketch;
        sketch.input("x", "2").add("loop", "Loop", "_, _, x").output("loop");
        const Graph before = sketch.graph;
        TY_FAILS_WITH(cutAt(sketch.graph, {{sketch.id("x"), 0}, {sketch.id("loop/value"), 0}}),
                      "loop/value has a value in each iteration of loop");
        TY_FAILS_WITH(cutAt(sketch.graph, {{sketch.id("x"), 0}, {sketch.id("x"), 0}}), "x is named twice");
        QVERIFY(sketch.graph == before);
    }

    void aSelectionGetsInputsAndOutputsForItsWires() {
        const Sketch part{partOf(chain(), {"act", "scale"})};
        QCOMPARE(namesOf(part.graph, own::input) + " -> " + namesOf(part.graph, own::output),
                 "sum -> scaled");
        QCOMPARE(part.typeOf("sum"), "f32 N×2");
        QCOMPARE(resultsOf(part.graph, withInputs({{"sum", "[[-1, 4]]"}})), "[[0, 8]]");
        const Graph ends = partOf(chain(), {"add", "join"});
        QCOMPARE(namesOf(ends, own::input) + " -> " + namesOf(ends, own::output), "x, z, scaled -> sum, y");
        TY_FAILS_WITH(partOf(chain(), {"x"}), "the selection computes nothing");
    }

    void aSelectionLeavesItsModuleAndItsGate() {
        Sketch sketch;
        sketch.input("x", "2").input("p", "scalar", "bool").add("route", "Switch", "x, p");
        sketch.add("block", "Module", "route:1").add("block/two", "Constant", "", "value=2");
        sketch.add("block/twice", "Mul", "block/in, block/two").wire("block/out", 0, "block/twice");
        sketch.wire("block/twice", gatePort, "block/in");
        const Graph part = partOf(sketch, {"block/twice"});
        QCOMPARE(namesOf(part, own::input) + " -> " + namesOf(part, own::output), "block/in -> twice");
        QCOMPARE(resultsOf(part, withInputs({{"block/in", "[1, 2]"}})), "[2, 4]");
    }

    void typesAreFoundWhereOnlyARunKnowsTheSizes() {
        Sketch sketch;
        sketch.input("x", "Nx6").input("target", "3", "i64").add("view", "Reshape", "x, target");
        sketch.add("act", "Relu", "view").add("rows", "SplitToSequence", "x").add("sum", "Sum", "rows");
        QCOMPARE(Sketch{partOf(sketch, {"act"})}.typeOf("view"), "f32 ?×?×?");
        const Graph part = partOf(sketch, {"sum"});
        QCOMPARE(formatAttribute(part.findNode("rows")->attributes.at("entries")), "-1");

        const Sketch custom{
            importText("g (float[2] x) => (float[2] y) { [odd] a = acme.Odd(x) \n [act] y = Relu(a) }")};
        TY_FAILS_WITH(partOf(custom, {"act"}), "odd: it enters the selection, but its type is not known");
    }
};

TY_SUITE("extraction", ExtractionTest);

} // namespace ty::test

#include "extraction_test.moc"
