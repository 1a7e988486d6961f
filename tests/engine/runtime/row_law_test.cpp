#include "engine/analysis/dump.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_routing.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class RowLawTest : public QObject {
    Q_OBJECT

    const std::uint64_t graphCount_ = std::max(qEnvironmentVariableIntValue("LAW_GRAPHS"), 40);
    static constexpr std::int64_t batch = 5;
    static constexpr double tolerance = 2e-4;

    /// The outputs, and then the gradients of the second with respect to the input and to each weight.
    static SessionOptions optionsFor(const Graph& graph, const Tensor& x, BackendKind backend) {
        SessionOptions options{{backend}};
        options.inputs.tensors["x"] = x;
        options.gradients = {{*graph.nodesOf(own::output)[1]->wire(0)}, {Value{graph.findNode("x")->id, 0}}};
        for (const auto& [name, weight] : graph.weights()) {
            if (weight.role == WeightRole::Trainable)
                options.gradients->sources.emplace_back(Binding{name});
        }
        return options;
    }

    static Tensor sampleOf(const Tensor& x, std::int64_t sample) {
        Extents extents = x.extents();
        const std::int64_t size = x.size() / std::exchange(extents[0], 1);
        return Tensor::generate(ElementType::F32, extents,
                                [&](std::int64_t at) { return x.at(size * sample + at); });
    }

    /// The value and the input's gradient are stacked, and the rest is summed.
    static std::vector<Tensor> oneByOne(const Graph& graph, const Tensor& x) {
        Session session(graph, optionsFor(graph, sampleOf(x, 0), BackendKind::Reference));
        std::vector<std::vector<double>> totals(session.outputs().size());
        std::vector<Tensor> results;
        results.reserve(totals.size());
        for (std::int64_t sample = 0; sample < x.extents()[0]; ++sample) {
            const InputValues inputs{{graph.findNode("x")->id, sampleOf(x, sample)}};
            session.run(inputs);
            for (std::size_t output = 0; output < totals.size(); ++output) {
                const std::vector<double> values = valuesOf(session.output(output));
                if (output == 0 || output == 2 || sample == 0)
                    totals[output].insert(totals[output].end(), values.begin(), values.end());
                else
                    std::ranges::transform(totals[output], values, totals[output].begin(), std::plus());
            }
        }
        for (std::size_t output = 0; output < totals.size(); ++output)
            results.push_back(Tensor::fromValues(
                ElementType::F32, output == 0 || output == 2 ? x.extents() : session.output(output).extents(),
                totals[output]));
        return results;
    }

    static void compare(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                        const Graph& graph, std::uint64_t seed) {
        QCOMPARE(actual.size(), expected.size());
        for (std::size_t output = 0; output < actual.size(); ++output) {
            QCOMPARE(toString(actual[output].type()), toString(expected[output].type()));
            for (std::int64_t at = 0; at < actual[output].size(); ++at) {
                const double wanted = expected[output].at(at);
                if (!(std::abs(actual[output].at(at) - wanted) <= tolerance * (1 + std::abs(wanted))))
                    QFAIL(std::format("seed {}, output {}: {} and not {}\n{}", seed, output,
                                      actual[output].at(at), wanted,
                                      dump(graph, analyze(graph, builtinOperators())))
                              .c_str());
            }
        }
    }

private slots:
    void aBatchGivesWhatItsSamplesGiveOneByOne() {
        for (std::uint64_t seed = 0; seed < graphCount_ && !QTest::currentTestFailed(); ++seed) {
            const Graph graph = randomRouting(seed).routed;
            QCOMPARE(Sketch{graph}.problems(), "");
            const Tensor x = randomTokens(batch, seed);
            const std::vector<Tensor> expected = oneByOne(graph, x);
            for (const BackendKind backend : {BackendKind::OneDnn, BackendKind::Reference})
                compare(runOnce(graph, optionsFor(graph, x, backend)), expected, graph, seed);
        }
    }

    /// Convolutions have layouts of their own, and a pool saves its choices for its backward step.
    void soDoesABatchOfPictures() {
        Sketch sketch;
        sketch.input("x", "Nx8x6x6").add("stem", "Conv", "x", "filters=8").add("mean", "ReduceMean", "stem");
        sketch.bind("mean", 1, "i64 [1, 2, 3]").add("high", "Greater", "mean").bind("high", 1, "0");
        sketch.add("gate", "Switch", "stem, high").add("conv", "Conv", "gate:1", "filters=8");
        sketch.add("norm", "BatchNormalization", "conv")
            .add("skip", "Add", "norm, stem")
            .add("relu", "Relu", "skip");
        sketch.add("pool", "MaxPool", "relu", "kernel_shape=3,3; strides=1,1; pads=1,1,1,1");
        sketch.add("merge", "Merge", "gate:0, pool").add("last", "Conv", "merge", "filters=8").output("last");
        sketch.add("squares", "Mul", "last, last")
            .add("total", "ReduceSum", "squares", "keepdims=0")
            .output("total");
        Random random(1);
        const Tensor x = Tensor::generate(ElementType::F32, {9, 8, 6, 6},
                                          [&](std::int64_t) { return random.uniform(-1, 1); });
        Session session(sketch.graph, optionsFor(sketch.graph, x, BackendKind::OneDnn));
        QCOMPARE(callsOf(session, "take rows for gate"), 2); // Both ports have rows.
        compare(runOnce(sketch.graph, optionsFor(sketch.graph, x, BackendKind::OneDnn)),
                oneByOne(sketch.graph, x), sketch.graph, 1);
    }

    /// One sample still has several tokens to route, so this twin has no Switch at all. Batches of 3 and 4
    /// match the other axes by chance.
    void routingGivesWhatMaskingGivesAtAnyBatch() {
        for (std::uint64_t seed = graphCount_; seed < 2 * graphCount_ && !QTest::currentTestFailed();
             ++seed) {
            const auto [routed, dense] = randomRouting(seed);
            const std::int64_t first = 3 + static_cast<std::int64_t>(seed % 2);
            SessionOptions options = optionsFor(routed, randomTokens(first, seed), BackendKind::OneDnn);
            options.keepsSizesOpen = seed % 4 < 2;
            Session session(routed, options);
            for (const std::int64_t samples :
                 options.keepsSizesOpen ? Extents{first, 1, 9, first} : Extents{first, first}) {
                const Tensor x = randomTokens(samples, seed + session.bindings().count);
                const InputValues inputs{{routed.findNode("x")->id, x}};
                session.run(inputs);
                std::vector<Tensor> results(session.outputs().size());
                for (std::size_t output = 0; output < results.size(); ++output)
                    results[output] = session.output(output);
                compare(results, runOnce(dense, optionsFor(dense, x, BackendKind::Reference)), routed, seed);
            }
        }
    }
};

TY_SUITE("row_law", RowLawTest);

} // namespace ty::test

#include "row_law_test.moc"
