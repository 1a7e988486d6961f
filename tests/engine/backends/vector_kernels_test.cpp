#include "engine/analysis/dump.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_layers.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class VectorKernelsTest : public QObject {
    Q_OBJECT

    /// Each graph runs with every optimisation, and again without one of them.
    static void compare(Graph (*draw)(std::uint64_t), int count, const Texts& kernels) {
        std::set<std::string> seen;
        for (int seed = 0; seed < std::max(count, qEnvironmentVariableIntValue("RANDOM_GRAPHS")); ++seed) {
            const Graph graph = draw(seed);
            const std::vector<Tensor> expected = runOnce(graph, {{BackendKind::Reference}});
            for (const std::string_view off :
                 {std::string_view(), optimisationRows.at(seed % optimisationRows.size()).name}) {
                SessionOptions options{{.threads = seed % 8 == 0 ? 3 : 1 + seed % 2}};
                options.settings.optimisations.switchOff(off);
                Session session(graph, options);
                session.run();
                session.run(); // A second run would show a buffer that the first one spoilt.
                for (std::size_t index = 0; index < expected.size(); ++index) {
                    if (const double error = relativeError(session.output(index), expected[index]);
                        error > 2e-5)
                        QFAIL(std::format("seed {}, without '{}', error {}\n{}", seed, off, error,
                                          dump(graph, analyze(graph, builtinOperators())))
                                  .c_str());
                }
                for (const StepInfo& step : session.steps())
                    seen.insert(step.impl.substr(0, step.impl.rfind(':')));
            }
        }
        for (const std::string& kernel : kernels)
            QVERIFY2(seen.contains("own:" + kernel), kernel.c_str());
    }

private slots:
    void initTestCase() {
        if (!hasVectorKernels())
            TY_SKIP("this CPU has no AVX2");
    }

    void convolutionsAgreeWithTheReference() {
        compare(randomConvolutions, 130,
                {"patches", "winograd_2x2", "winograd_4x4", "product", "depthwise", "expand_depthwise",
                 "channel_means", "group_norm", "resampling"});
    }

    void encodersAgreeWithTheReference() { compare(randomEncoder, 60, {"product", "attention", "row_norm"}); }
    void recurrencesAgreeWithTheReference() { compare(randomRecurrence, 40, {"recurrence"}); }
    void viewsAgreeWithTheReference() { compare(randomViews, 120, {"copy", "elementwise"}); }

    void activationsKeepTheirDigitsAndPassNanOn() {
        std::vector<double> values{0, NAN};
        for (int power = -80; power <= 25; ++power)
            values.insert(values.end(), {std::exp2(power / 4.0), -std::exp2(power / 4.0)});
        SessionOptions options;
        options.inputs.tensors["x"] = Tensor::fromValues(ElementType::F32, {std::ssize(values)}, values);
        const std::vector<std::pair<std::string, std::string>> activations{
            {"Sigmoid", ""},   {"Tanh", ""}, {"Gelu", ""}, {"Gelu", "approximate=tanh"},
            {"HardSwish", ""}, {"Relu", ""}, {"Exp", ""}};
        for (const auto& [op, attributes] : activations) {
            Sketch sketch;
            sketch.input("x", std::to_string(values.size())).add("y", op, "x", attributes).output("y");
            options.settings.backend = BackendKind::OneDnn;
            const Tensor actual = runOnce(sketch.graph, options)[0];
            options.settings.backend = BackendKind::Reference;
            const Tensor expected = runOnce(sketch.graph, options)[0];
            QVERIFY2(std::isnan(actual.at(1)), op.c_str());
            for (std::int64_t at = 2; at < actual.size(); ++at) {
                const double allowed =
                    1e-6 * std::max(std::abs(expected.at(at)), std::min(std::abs(values[at]), 1.0));
                QVERIFY2(std::abs(actual.at(at) - expected.at(at)) <= allowed,
                         std::format("{} of {}", op, values[at]).c_str());
            }
        }
    }
};

TY_SUITE("vector_kernels", VectorKernelsTest);

} // namespace ty::test

#include "vector_kernels_test.moc"
