#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "engine/passes/passes.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class PatternsTest : public QObject {
    Q_OBJECT

    static Graph graphOf(const std::string& constants, const std::string& body) {
        return importText(
            std::format("g (float[2,4,6] x) => (float[2,4,6] y) <{}> {{ {} }}", constants, body), 17);
    }

    /// The operators that the passes leave. The result must stay the same, and each node keep a step.
    static std::string recognised(const std::string& constants, const std::string& body) {
        Graph graph = graphOf(constants, body);
        Session session(graph, {});
        session.run();
        if (const double error =
                relativeError(session.output(0), runOnce(graph, {{BackendKind::Reference}})[0]);
            error > 2e-6)
            return std::format("an error of {}", error);
        std::set<NodeId> charged;
        for (const StepInfo& step : session.steps())
            charged.insert(step.nodes.begin(), step.nodes.end());
        const auto computes = [](const Node& node) { return !node.is(own::input) && !node.is(own::output); };
        for (const Node& node : graph.nodes()) {
            if (computes(node) && !charged.contains(node.id))
                return "no step for " + node.name;
        }
        optimize(graph, builtinOperators());
        Texts operators;
        for (const Node& node : graph.nodes()) {
            if (computes(node))
                operators.push_back(node.op);
        }
        return join(operators, " ");
    }

    static constexpr auto geluConstants = "float root = {1.4142135}, float one = {1}, float half = {0.5}";
    static constexpr auto geluBody =
        "a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)";

private slots:
    void geluIsFoundHoweverItIsBracketed() {
        QCOMPARE(recognised(geluConstants, geluBody), "Gelu");
        QCOMPARE(recognised(geluConstants,
                            "a = Div(x, root) b = Erf(a) c = Add(one, b) d = Mul(half, x) y = Mul(c, d)"),
                 "Gelu");
        QCOMPARE(
            recognised(
                "float three = {3}, float k = {0.044715}, float s = {0.7978846}, float one = {1}, float half "
                "= {0.5}",
                "a = Pow(x, three) b = Mul(a, k) c = Add(x, b) d = Mul(c, s) e = Tanh(d) f = Add(e, one) "
                "h = Mul(x, half) y = Mul(h, f)"),
            "Gelu");
    }

    void gatedActivationsAreFound() {
        QCOMPARE(recognised("float k = {1.702}", "a = Mul(x, k) b = Sigmoid(a) y = Mul(x, b)"), "ScaledSilu");
        QCOMPARE(recognised("float three = {3}, float low = {0}, float six = {6}",
                            "a = Add(x, three) b = Clip(a, low, six) c = Mul(x, b) y = Div(c, six)"),
                 "HardSwish");
    }

    void aNearMissIsLeftAlone() {
        QCOMPARE(recognised("float root = {1.41}, float one = {1}, float half = {0.5}", geluBody),
                 "Div Erf Add Mul Mul");
        QCOMPARE(recognised("float one = {1}", "a = Sigmoid(x) b = Mul(x, a) c = Add(a, one) y = Add(b, c)"),
                 "Sigmoid Mul Add Add");
    }

    void normsAreFoundAlongTheLastAxisOnly() {
        const std::string constants = "float two = {2}, float e = {0.001}, float[6] g = {1,2,3,4,5,6}";
        const auto layerNorm = [](int axis) {
            return std::format(
                "m = ReduceMean<axes=[{0}]>(x) d = Sub(x, m) s = Pow(d, two) v = ReduceMean<axes=[{0}]>(s) "
                "w = Add(v, e) r = Sqrt(w) n = Div(d, r) z = Mul(n, g) y = Add(z, g)",
                axis);
        };
        QCOMPARE(recognised(constants, layerNorm(-1)), "LayerNormalization");
        QCOMPARE(recognised(constants, layerNorm(1)), "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add");
        QCOMPARE(recognised(constants,
                            "s = Pow(x, two) v = ReduceMean<axes=[2]>(s) w = Add(v, e) r = Sqrt(w) "
                            "i = Reciprocal(r) n = Mul(x, i) y = Mul(g, n)"),
                 "RMSNormalization");
    }

    void groupNormIsFound() {
        QCOMPARE(recognised(
                     "int64[3] groups = {0,2,-1}, int64[3] back = {2,4,6}, float[2] ones = {1,1}, "
                     "float[2] zeros = {0,0}, float[4,1] g = {1,2,3,4}",
                     "a = Reshape(x, groups) b = InstanceNormalization(a, ones, zeros) c = Reshape(b, back) "
                     "d = Mul(c, g) y = Add(d, g)"),
                 "GroupNormalization");
    }

    void aQueryThatMaySeeNothingGivesZeros() {
        Sketch sketch;
        sketch.input("x", "2x2").add("q", "Mul", "x").bind("q", 1, "2").add("scores", "MatMul", "q, x");
        sketch.add("masked", "Add", "scores").bind("masked", 1, "[[-inf, -inf], [0, -inf]]");
        sketch.add("shares", "Softmax", "masked").add("isNan", "IsNaN", "shares");
        sketch.add("safe", "Where", "isNan, _, shares")
            .bind("safe", 1, "0")
            .add("y", "MatMul", "safe, x")
            .output("y");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[[1, 2], [3, 4]]"}})), "[[0, 0], [1, 2]]");
        if (hasVectorKernels())
            QCOMPARE(stepsOfKind(Session(sketch.graph, {}), "attention"),
                     "scores + q + masked + shares + isNan + safe + y");
    }

    void switchedOffTheyStaySpelledOut() {
        SessionOptions options;
        options.settings.optimisations.switchOff("all");
        const Session session(graphOf(geluConstants, geluBody), options);
        QCOMPARE(session.steps().size(), Session(graphOf(geluConstants, geluBody), {}).steps().size() + 4);
        QCOMPARE(session.conditions().without.size(), optimisationRows.size());
    }
};

TY_SUITE("patterns", PatternsTest);

} // namespace ty::test

#include "patterns_test.moc"
