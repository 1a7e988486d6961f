#include "engine/analysis/dump.h"
#include "engine/core/random.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"
#include "tests/support/specimens.h"
#include "tests/support/suite.h"

namespace ty::test {

class RandomGraphsTest : public QObject {
    Q_OBJECT

    /// The low bits of `predicates` are p0, p1 and p2.
    static SessionOptions optionsFor(int seed, int predicates) {
        const auto bit = [&](int at) { return std::string((predicates >> at & 1) != 0 ? "true" : "false"); };
        SessionOptions options = withInputs({{"p0", bit(0)}, {"p1", "[" + bit(1) + "]"}, {"p2", bit(2)}});
        options.settings.threads = 1 + seed % 2;
        if (predicates < 0)
            options.settings.optimisations.set(optimisationRows.at(seed % optimisationRows.size()).which,
                                               false);
        return options;
    }

    static int graphCount() {
        return qEnvironmentVariableIsSet("RANDOM_GRAPHS") ? qEnvironmentVariableIntValue("RANDOM_GRAPHS")
                                                          : 150;
    }

    void compare(const Graph& graph, int seed, int predicates) {
        SessionOptions options = optionsFor(seed, predicates);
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
        for (const StepInfo& step : fast.steps()) {
            if (step.impl != portableImpl)
                primitivesSeen_.insert(step.kind);
        }
    }

    /// The reference's own gradients are judged by central differences, operator by operator.
    static double gradientError(const Graph& graph, int seed, const std::string& dataName) {
        SessionOptions options = optionsFor(seed, seed / 2);
        Random random(dataName);
        options.inputs.tensors["x"] =
            Tensor::generate(ElementType::F32, toExtents(*attributeOf<Shape>(*graph.findNode("x"), "shape")),
                             [&](std::int64_t) { return random.uniform(-1, 1); });
        options.settings.phase = seed % 3 == 0 ? Phase::Training : Phase::Inference;
        options.gradients = {{*graph.nodesOf(own::output)[0]->wire(0), {seed % 2 - 1}},
                             differentiableSources(graph)};
        const std::vector<Tensor> actual = runOnce(graph, options);
        options.settings.backend = BackendKind::Reference;
        const std::vector<Tensor> expected = runOnce(graph, options);

        // All are measured against the largest, since one that cancels to zero is only rounding.
        std::vector<double> got;
        std::vector<double> wanted;
        for (std::size_t index = graph.nodesOf(own::output).size(); index < expected.size(); ++index) {
            std::ranges::copy(valuesOf(actual[index]), std::back_inserter(got));
            std::ranges::copy(valuesOf(expected[index]), std::back_inserter(wanted));
        }
        // When every one cancels, each back end is left with its own rounding of the gradients, which start
        // at 1.
        const auto isZero = [](double value) {
            return std::abs(value) < std::numeric_limits<float>::epsilon() / 2;
        };
        if (std::ranges::all_of(wanted, isZero) && std::ranges::all_of(got, isZero))
            return 0;
        const auto joined = [](const std::vector<double>& values) {
            return Tensor::fromValues(ElementType::F64, {std::ssize(values)}, values);
        };
        return relativeError(joined(got), joined(wanted));
    }

    std::set<std::string> primitivesSeen_;

private slots:
    void bothBackEndsAgreeWithAPlainInterpreterAndOnGradients() {
        DrawCounts draws;
        int retries = 0;
        for (int seed = 0; seed < graphCount() && !QTest::currentTestFailed(); ++seed) {
            const Graph graph = randomGraph(seed, &draws);
            for (const int predicates : {seed, ~seed})
                compare(graph, seed, predicates);
            // A value within rounding of a ReLU's kink may fall on either side. That cannot last on other
            // data, as a fault would.
            if (gradientError(graph, seed, "first") <= 1e-4)
                continue;
            ++retries;
            QVERIFY2(gradientError(graph, seed, "second") <= 1e-4,
                     std::format("gradients of seed {}", seed).c_str());
        }
        qInfo("%d graphs kept %d of %d drawn nodes, and %d needed other data", graphCount(), draws.kept,
              draws.tried, retries);
        // Drawing again, or trying other data, must stay the exception. Otherwise there would be nothing to
        // compare.
        QCOMPARE_GE(graphCount(), 1);
        QCOMPARE_GE(draws.kept, 5 * graphCount());
        QCOMPARE_GE(2 * draws.kept, draws.tried);
        QCOMPARE_LE(retries, 1 + graphCount() / 50);
        for (const char* kind : {"convolution", "matmul", "pooling", "batch_normalization", "eltwise",
                                 "binary", "softmax", "concat", "reorder"})
            QVERIFY2(primitivesSeen_.contains(kind), kind);
    }
};

TY_SUITE("random_graphs", RandomGraphsTest);

} // namespace ty::test

#include "random_graphs_test.moc"
