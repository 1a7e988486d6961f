#include "tests/support/kernel_checks.h"

#include "engine/analysis/dump.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

void compareKernels(Graph (*draw)(std::uint64_t), int count, const Texts& kernels,
                    SessionOptions (*prepare)(SessionOptions, const Graph&)) {
    std::set<std::string> seen;
    for (int seed = 0; seed < std::max(count, qEnvironmentVariableIntValue("RANDOM_GRAPHS")); ++seed) {
        const Graph graph = draw(seed);
        const auto prepared = [&](const SessionOptions& options) {
            return prepare ? prepare(options, graph) : options;
        };
        const std::vector<Tensor> expected = runOnce(graph, prepared({{BackendKind::Reference}}));
        for (const std::string_view off :
             {std::string_view(), optimisationRows.at(seed % optimisationRows.size()).name}) {
            SessionOptions options{{.threads = seed % 8 == 0 ? 3 : 1 + seed % 2}};
            options.settings.optimisations.switchOff(off);
            options.keepsSizesOpen = seed % 3 != 0;
            Session session(graph, prepared(options));
            session.run();
            session.run(); // A second run would show a buffer that the first one spoilt.
            for (std::size_t index = 0; index < expected.size(); ++index) {
                if (const double error = relativeError(session.output(index), expected[index]);
                    !(error <= 2e-5))
                    QFAIL(std::format("seed {}, without '{}', error {}\n{}", seed, off, error,
                                      dump(graph, analyze(graph, builtinOperators())))
                              .c_str());
            }
            for (const StepInfo& step : session.steps())
                seen.insert(step.impl.substr(0, step.impl.rfind(':')) +
                            (step.isBackward() ? " backward" : ""));
        }
    }
    for (const std::string& kernel : kernels)
        QVERIFY2(seen.contains("own:" + kernel), kernel.c_str());
}

} // namespace ty::test
