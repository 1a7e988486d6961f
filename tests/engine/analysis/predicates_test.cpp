#include "engine/analysis/dump.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class PredicatesTest : public QObject {
    Q_OBJECT

    /// A branch for each test, such as "Less i64 1", on the index of x's largest value. The output is the
    /// Merge's index.
    static Sketch routed(const Texts& tests) {
        Sketch sketch;
        sketch.input("x", "3").add("top", "ArgMax", "x").add("merge", "Merge", "");
        for (int index = 0; index < std::ssize(tests); ++index) {
            const std::size_t space = tests[index].find(' ');
            const std::string test = std::format("test{}", index);
            const std::string gate = std::format("gate{}", index);
            sketch.add(test, tests[index].substr(0, space), "top").bind(test, 1, tests[index].substr(space));
            sketch.add(gate, "Switch", "x, " + test).wire("merge", index, gate + ":1");
        }
        return sketch.output("merge:1");
    }

private slots:
    void argMaxRoutesToOneOfSeveralBranches() {
        const Sketch sketch = routed({"Equal i64 0", "Equal i64 1", "Equal i64 2"});
        QCOMPARE(sketch.problems(), "");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[1, 2, 9]"}})), "i64 2");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[9, 2, 1]"}})), "i64 0");
        const Profile profile = profileOf(Session(sketch.graph, withInputs({{"x", "[1, 9, 1]"}})), 5).profile;
        QCOMPARE(profile.branches.at(sketch.id("gate0")).rows, (Integers{5, 0}));
        QCOMPARE(profile.branches.at(sketch.id("gate1")).rows, (Integers{0, 5}));
    }

    void aMergeThatCanGetTwoLiveInputsIsFlagged() {
        QCOMPARE(routed({"Less i64 1", "GreaterOrEqual i64 1"}).problems(), "");
        QCOMPARE(routed({"Greater i64 1", "Equal i64 1", "Less i64 1"}).problems(), "");
        QCOMPARE(routed({"Greater i64 0", "Less i64 1"}).problems(), ""); // No integer lies between.
        QCOMPARE(routed({"Equal i64 1", "Equal i64 1"}).wire("merge", 1, "gate1:0").problems(), "");
        const Sketch overlapping = routed({"LessOrEqual i64 1", "GreaterOrEqual i64 1"});
        QCOMPARE(overlapping.problems(),
                 "merge: gate0 and gate1 may be live together, and a run stops at two live inputs");
        TY_FAILS_WITH(runOnce(overlapping.graph, withInputs({{"x", "[0, 1, 0]"}})),
                      "merge: gate0 and gate1 are both live");
        TY_CONTAINS(routed({"Equal i64 1", "Equal i64 1"}).problems(), "may be live together");
    }

    void logicIsFollowedInThatCheck() {
        const auto problemsWith = [](const std::string& second) {
            Sketch sketch;
            sketch.input("x", "2")
                .input("p", "scalar", "bool")
                .input("q", "scalar", "bool")
                .add("notP", "Not", "p");
            sketch.add("both", "And", "notP, q").add("either", "Xor", "p, q");
            return sketch.add("a", "Switch", "x, p")
                .add("b", "Switch", "x, " + second)
                .add("merge", "Merge", "a:1, b:1")
                .problems();
        };
        TY_CONTAINS(problemsWith("q"), "a and b may be live together");
        QCOMPARE(problemsWith("notP"), "");
        QCOMPARE(problemsWith("both"), "");
        QCOMPARE(problemsWith("either"), ""); // It is not known, so nothing is claimed.
    }

    void aGateCarriesOnlyLiveness() {
        Sketch sketch;
        sketch.input("name", "1", "string").input("p", "scalar", "bool").add("gate", "Switch", "name, p");
        sketch.add("no", "Constant", "", "value=5")
            .wire("no", gatePort, "gate:0")
            .add("yes", "Constant", "", "value=6")
            .wire("yes", gatePort, "gate:1");
        sketch.add("merge", "Merge", "no, yes").output("merge");
        QCOMPARE(sketch.problems(), "");
        QCOMPARE(resultsOf(reopened(sketch.graph), withInputs({{"p", "false"}})), "5");
        QCOMPARE(resultsOf(reopened(sketch.graph), withInputs({{"p", "true"}})), "6");
        TY_CONTAINS(Sketch(sketch).wire("yes", gatePort, "p").problems(), "yes: its gate never closes");
        TY_CONTAINS(sketch.wire("p", gatePort, "name").problems(), "p: an Input is always live");
    }

    void anOnnxIfBecomesSwitchesGatesAndMerges() {
        const Graph graph = importText(R"(
            main (bool p, float x) => (float y, float z) <float w = {2}> {
                [choice] y, z = If (p) <
                    then_branch = yes () => (float sum, float negated) { [add] sum = Add (x, w)  [neg] negated = Neg (w) },
                    else_branch = no () => (float product, float w) { [mul] product = Mul (x, w) }>
            })");
        QCOMPARE(graph.nodesOf(own::switchNode).size(), 2U); // One for x, and one for the gates.
        QCOMPARE(graph.nodesOf(own::merge).size(), 2U);
        QCOMPARE(Sketch{graph}.problems(), "");
        QVERIFY(graph.findNode("neg")->gate && !graph.findNode("add")->gate);
        QCOMPARE(resultsOf(graph, withInputs({{"p", "true"}, {"x", "3"}})), "5 | -2");
        QCOMPARE(resultsOf(graph, withGradients(withInputs({{"p", "false"}, {"x", "3"}}), graph, "x, w")),
                 "6 | 2 | 2 | 3");
    }

    void nestedOnnxIfsReadValuesFromTheTop() {
        const Graph graph = importText(R"(
            main (bool p, bool q, float[2] x) => (float[?] y) {
                y = If (p) <
                    then_branch = outer () => (float[?] picked) {
                        picked = If (q) <then_branch = a () => (float[4] long) { long = Concat <axis = 0> (x, x) },
                                         else_branch = b () => (float[1] one) { one = Constant <value_floats = [7.0]> () }>
                    },
                    else_branch = plain () => (float[2] x) { }>
            })");
        const auto resultFor = [&](const char* p, const char* q) {
            return resultsOf(graph, withInputs({{"p", p}, {"q", q}, {"x", "[1, 2]"}}));
        };
        QCOMPARE(Sketch{graph}.problems(), "");
        QCOMPARE(resultFor("true", "true"), "[1, 2, 1, 2]");
        QCOMPARE(resultFor("true", "false"), "[7]");
        QCOMPARE(resultFor("false", "false"), "[1, 2]");
    }

    void brokenSubgraphsAreRefusedByName() {
        TY_FAILS_WITH(importText("main (bool p) => (float y) { [choice] y = If (p) <else_branch = g () => "
                                 "(float z) { z = Neg (lost) }> }"),
                      "choice: it has no then_branch");
        TY_FAILS_WITH(importText("main (bool p) => (float y) { y = If (p) <then_branch = f () => (float "
                                 "lost) { }, else_branch = g () => (float lost) { }> }"),
                      "it reads 'lost', which nothing in the model gives");
        TY_FAILS_WITH(
            importText(
                "main (float x) => (float y) { y = Loop (x, x, x) <body = g (int64 i) => (bool c) { }> }"),
            "it carries 1 value, but its body has 1 input");
    }
};

TY_SUITE("predicates", PredicatesTest);

} // namespace ty::test

#include "predicates_test.moc"
