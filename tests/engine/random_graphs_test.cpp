#include "engine/ir/dump.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class RandomGraphsTest : public QObject {
    Q_OBJECT

    /// The low bits of `predicates` are p0, p1 and p2.
    void compare(const Graph& graph, int seed, int predicates) {
        const auto bit = [&](int at) { return std::string((predicates >> at & 1) != 0 ? "true" : "false"); };
        SessionOptions options = withInputs({{"p0", bit(0)}, {"p1", "[" + bit(1) + "]"}, {"p2", bit(2)}});
        options.settings.threads = 1 + seed % 2;
        Session fast(graph, options);
        options.settings.backend = BackendKind::Reference;
        Session plain(graph, options);
        fast.run();
        fast.run(); // A second run would show a buffer that the first one spoilt.
        plain.run();

        const std::vector<Tensor> expected = interpret(graph, plain.feed().samples[0]);
        for (std::size_t index = 0; index < expected.size(); ++index) {
            const double error = relativeError(fast.output(index), expected[index]);
            if (error > 1e-4 || plain.output(index) != expected[index])
                QFAIL(std::format("seed {}, output {}, error {}\n{}", seed, index, error,
                                  dump(graph, analyze(graph, builtinOperators())))
                          .c_str());
        }
        for (const StepInfo& step : fast.plan().steps()) {
            if (step.impl != portableImpl)
                primitivesSeen_.insert(step.kind);
        }
    }

    std::set<std::string> operatorsSeen_;
    std::set<std::string> primitivesSeen_;

private slots:
    void bothBackEndsAgreeWithAPlainInterpreter() {
        const int count =
            qEnvironmentVariableIsSet("RANDOM_GRAPHS") ? qEnvironmentVariableIntValue("RANDOM_GRAPHS") : 150;
        for (int seed = 0; seed < count && !QTest::currentTestFailed(); ++seed) {
            const Graph graph = randomGraph(seed);
            for (const Node& node : graph.nodes())
                operatorsSeen_.insert(node.op);
            for (const int predicates : {seed, ~seed})
                compare(graph, seed, predicates);
        }
        for (const Operator& definition : builtinOperators().operators())
            QVERIFY2(operatorsSeen_.contains(definition.type),
                     (definition.type + " is in no random graph").c_str());
        for (const char* kind : {"convolution", "matmul", "pooling", "batch_normalization", "eltwise",
                                 "binary", "softmax", "concat", "reorder"})
            QVERIFY2(primitivesSeen_.contains(kind), kind);
    }
};

TY_SUITE("random_graphs", RandomGraphsTest);

} // namespace ty::test

#include "random_graphs_test.moc"
