#include "engine/ops/builtin.h"
#include "engine/passes/passes.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class RewriterTest : public QObject {
    Q_OBJECT

    // Before: y = Abs(Neg(x))      After: y = Abs(x)
    static void dropNegationBeforeAbs(Rewriter& rewriter, const Node& node) {
        const Node* negation = rewriter.match(node, "Abs") ? rewriter.producerOf(node, 0, "Neg") : nullptr;
        if (negation && rewriter.canAbsorb(node, {negation->id}))
            rewriter.replace(node, rewriter.builderFor(node).add("direct", "Abs", {negation->source(0)}),
                             {negation->id});
    }

    static Sketch absOfNegation() {
        Sketch sketch;
        sketch.input("x", "2").add("neg", "Neg", "x").add("abs", "Abs", "neg").output("abs");
        return sketch;
    }

private slots:
    void theRootKeepsItsIdAndStandsForWhatItAbsorbed() {
        Sketch sketch = absOfNegation();
        const std::vector ids{sketch.id("neg"), sketch.id("abs")};
        QVERIFY(rewrite(sketch.graph, builtinOperators(), dropNegationBeforeAbs));
        QCOMPARE(sketch.graph.size(), 3U);
        const Node& root = sketch.graph.node(ids[1]);
        QCOMPARE(root.name, "abs");
        QVERIFY(root.source(0) == Source(Value{sketch.id("x"), 0}));
        QVERIFY(root.origins() == ids);
    }

    void anotherReaderOrAGateStopsIt() {
        Sketch read = absOfNegation().output("neg");
        QVERIFY(!rewrite(read.graph, builtinOperators(), dropNegationBeforeAbs));
        Sketch gated = absOfNegation().wire("neg", gatePort, "x");
        QVERIFY(!rewrite(gated.graph, builtinOperators(), dropNegationBeforeAbs));
    }

    void replacementsFollowEachOtherInOnePass() {
        Sketch sketch;
        sketch.input("x", "2").add("a", "Identity", "x").add("b", "Identity", "a").add("relu", "Relu", "b");
        QVERIFY(rewrite(sketch.output("relu").graph, builtinOperators(), removeIdentities));
        QVERIFY(sketch.graph.node(sketch.id("relu")).source(0) == Source(Value{sketch.id("x"), 0}));
    }

    void twoDomainsMayHaveTheSameType() {
        Registry registry;
        registry.add({.type = "Attention", .title = "ONNX's"});
        registry.add({.type = "Attention", .domain = "com.example", .title = "another"});
        QCOMPARE(registry.find({.op = "Attention"})->title, "ONNX's");
        QCOMPARE(registry.find({.op = "Attention", .domain = "com.example"})->title, "another");
        QVERIFY(!registry.find({.op = "Attention", .domain = "org.example"}));
        QVERIFY_THROWS_EXCEPTION(std::logic_error, registry.add({.type = "Attention"}));
    }
};

TY_SUITE("rewriter", RewriterTest);

} // namespace ty::test

#include "rewriter_test.moc"
