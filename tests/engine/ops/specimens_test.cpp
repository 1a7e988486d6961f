#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "engine/ops/training/losses.h"
#include "tests/support/specimens.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class SpecimensTest : public QObject {
    Q_OBJECT

    static SessionOptions optionsFor(const Specimen& specimen, BackendKind backend) {
        return {{.backend = backend, .threads = 1, .phase = specimen.phase}};
    }

    static bool hasGradient(const Specimen& specimen) {
        return builtinOperators().find(specimen.node())->gradient || specimen.node().is(own::loop);
    }

    static Tensor centralDifferences(const Specimen& specimen, const Source& source) {
        constexpr double step = 1e-6;
        const SessionOptions plain = optionsFor(specimen, BackendKind::Reference);
        const auto* binding = std::get_if<Binding>(&source);
        const Tensor centre =
            binding ? specimen.graph.weights().at(binding->weight).tensor
                    : Session(specimen.graph, plain).feed().samples[0].at(std::get<Value>(source).node);
        const auto objectiveAt = [&](std::int64_t moved, double distance) {
            const Tensor tensor = Tensor::generate(ElementType::F64, centre.extents(), [&](std::int64_t at) {
                return centre.at(at) + (at == moved ? distance : 0);
            });
            Graph graph = specimen.graph;
            SessionOptions options = plain;
            if (binding)
                graph.setWeight(binding->weight, {tensor});
            else
                options.inputs.tensors[graph.node(std::get<Value>(source).node).name] = tensor;
            return runOnce(graph, options)[1].at(0);
        };
        return Tensor::generate(ElementType::F64, centre.extents(), [&](std::int64_t at) {
            return (objectiveAt(at, step) - objectiveAt(at, -step)) / (2 * step);
        });
    }

private slots:
    void eachRunsAlikeOnBothBackEndsAndAfterReopening() {
        for (const Specimen& specimen : specimens("f32")) {
            const Tensor expected = runOnce(specimen.graph, optionsFor(specimen, BackendKind::Reference))[0];
            const Graph again = reopened(specimen.graph);
            QCOMPARE(dump(again, analyze(again, builtinOperators())),
                     dump(specimen.graph, analyze(specimen.graph, builtinOperators())));
            QVERIFY2(relativeError(runOnce(again, optionsFor(specimen, BackendKind::OneDnn))[0], expected) <
                         1e-5,
                     specimen.label.c_str());
        }
    }

    void eachThatDoesWorkHasAStepInTheProfile() {
        for (const Specimen& specimen : specimens("f32")) {
            Session session(specimen.graph, optionsFor(specimen, BackendKind::Reference));
            const bool costsNothing =
                builtinOperators().find(specimen.node())->traits.isView || specimen.node().is(own::module);
            const Program& program = *session.program();
            const bool isEvaluated = program.graph().contains(specimen.node().id) &&
                                     program.nodeOf(specimen.node().id).isEvaluated;
            QVERIFY2(costsNothing || isEvaluated || callsOf(session, "it") > 0, specimen.label.c_str());
        }
    }

    /// Each result is rounded once to the half float, so it is off by about its last place.
    void halfFloatsFollowF32() {
        const std::vector<Specimen> exact = specimens("f32");
        for (const auto& [type, tolerance] : {std::pair{"f16", 0x1p-8}, {"bf16", 0x1p-5}}) {
            const std::vector<Specimen> halves = specimens(type);
            for (std::size_t index = 0; index < exact.size(); ++index) {
                const Tensor actual =
                    runOnce(halves[index].graph, optionsFor(halves[index], BackendKind::OneDnn))[0];
                const Tensor expected =
                    runOnce(exact[index].graph, optionsFor(exact[index], BackendKind::OneDnn))[0];
                if (isFloat(actual.element()))
                    QVERIFY2(relativeError(actual.convertedTo(expected.element()), expected) < tolerance,
                             (type + (" " + exact[index].label)).c_str());
            }
        }
    }

    void gradientsMatchCentralDifferencesInF64() {
        // Its gradient differs from its derivative on purpose.
        const std::string surrogate = "StraightThrough";
        std::set<std::string> checked{surrogate};
        for (Specimen& specimen : specimens("f64")) {
            if (!hasGradient(specimen) || specimen.node().op == surrogate)
                continue;
            SessionOptions options = optionsFor(specimen, BackendKind::Reference);
            const GradientRequest request{addWeightedSum(specimen.graph),
                                          differentiableSources(specimen.graph)};
            options.gradients = request;
            const std::vector<Tensor> results = runOnce(specimen.graph, options);
            for (std::size_t index = 0; index < request.sources.size(); ++index) {
                const Tensor expected = centralDifferences(specimen, request.sources[index]);
                QVERIFY2(relativeError(results[2 + index], expected) < 1e-6,
                         std::format("{}, source {}:\n{}\n{}", specimen.label, index,
                                     text(results[2 + index]), text(expected))
                             .c_str());
            }
            checked.insert(specimen.node().op);
        }
        for (const Operator& definition : builtinOperators().operators())
            QVERIFY2(!definition.gradient || checked.contains(definition.type), definition.type.c_str());
    }

    void oneDnnGradientsMatchTheReference() {
        std::set<std::string> onPrimitives;
        for (Specimen& specimen : specimens("f32")) {
            if (!hasGradient(specimen))
                continue;
            const Objective objective = addWeightedSum(specimen.graph);
            // All together, and each alone, since a backward primitive differs with what is wanted of it.
            std::vector<std::vector<Source>> choices{differentiableSources(specimen.graph)};
            for (const Source& source : differentiableSources(specimen.graph))
                choices.push_back({source});
            for (const std::vector<Source>& sources : choices) {
                SessionOptions options = optionsFor(specimen, BackendKind::Reference);
                options.gradients = {objective, sources};
                const std::vector<Tensor> expected = runOnce(specimen.graph, options);
                options.settings.backend = BackendKind::OneDnn;
                Session session(specimen.graph, options);
                session.run();
                for (std::size_t index = 2; index < expected.size(); ++index)
                    QVERIFY2(relativeError(session.output(index), expected[index]) < 1e-5,
                             (specimen.label + ": " + session.outputs()[index].name).c_str());
                for (const StepInfo& step : session.steps()) {
                    if (step.isBackward() && step.impl != portableImpl && step.kind != "reorder" &&
                        step.nodeNames[0] == "it")
                        onPrimitives.insert(specimen.node().op +
                                            (specimen.phase == Phase::Training ? " in training" : ""));
                }
            }
        }
        for (const char* op :
             {"Conv", "Gemm", "MatMul", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool",
              "BatchNormalization", "BatchNormalization in training", "LRN", "Softmax", "Relu"})
            QVERIFY2(onPrimitives.contains(op), op);
    }

    void f64RunsOnPortableKernels() {
        for (const Specimen& specimen : specimens("f64")) {
            if (specimen.node().domain == "com.microsoft")
                continue; // These take only f32.
            const Session session(specimen.graph, optionsFor(specimen, BackendKind::OneDnn));
            for (const StepInfo& step : session.steps())
                QVERIFY2(step.isPortable() || step.impl == builtInImpl ||
                             step.impl == "own:retype", // That one calls them too.
                         specimen.label.c_str());
        }
    }
};

TY_SUITE("specimens", SpecimensTest);

} // namespace ty::test

#include "specimens_test.moc"
