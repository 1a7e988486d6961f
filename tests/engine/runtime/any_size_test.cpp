#include "engine/analysis/dump.h"
#include "engine/ops/builtin.h"
#include "engine/session/shared_model.h"
#include "tests/support/random_graph.h"
#include "tests/support/random_layers.h"
#include "tests/support/specimens.h"
#include "tests/support/suite.h"

#include <future>

namespace ty::test {

/// Programs with open sizes, against the reference back end at each fixed size.
class AnySizeTest : public QObject {
    Q_OBJECT

    struct Case {
        NamedInputs inputs;
        std::vector<Tensor> expected;
    };

    static Graph withOpenAxes(Graph graph, const std::function<bool(const Shape&, std::size_t)>& isOpen) {
        for (const Node* input : graph.nodesOf(own::input)) {
            const NodeId id = input->id;
            Shape shape = *attributeOf<Shape>(graph.node(id), "shape");
            const Shape fixed = shape;
            for (std::size_t axis = 0; axis < shape.size(); ++axis)
                shape[axis] = isOpen(fixed, axis) ? Dim() : shape[axis];
            setInputShape(graph, id, shape);
        }
        // Layers that size their own parameters would object to an open number of features.
        for (const NodeId id : graph.nodeIds())
            graph.update(id, [](Node& node) { node.sizesParameters = false; });
        return graph;
    }

    /// The graph's own sizes, and those of a few others at which it is valid.
    static std::vector<Case> casesOf(const Graph& fixed, const Graph& open, Random& random) {
        std::vector<Case> cases;
        for (int attempt = 0; attempt < 8 && cases.size() < 4; ++attempt) {
            Case drawn;
            for (const Node* input : fixed.nodesOf(own::input)) {
                Extents extents = toExtents(*attributeOf<Shape>(*input, "shape"));
                const Shape& stated = *attributeOf<Shape>(open.node(input->id), "shape");
                for (std::size_t axis = 0; attempt > 0 && axis < extents.size(); ++axis) {
                    if (!stated[axis].isKnown() && random.integer(0, 1) == 0)
                        extents[axis] = random.integer(1, axis == 0 ? 3 : extents[axis] + 4);
                }
                const ElementType element = statedElement(*input);
                drawn.inputs[input->name] = Tensor::generate(element, extents, [&](std::int64_t) {
                    return isFloat(element) ? random.uniform(-1, 1)
                                            : static_cast<double>(random.integer(0, 1));
                });
            }
            errorOf([&] { drawn.expected = runOnce(open, {{BackendKind::Reference}, {drawn.inputs}}); });
            if (!drawn.expected.empty())
                cases.push_back(std::move(drawn));
        }
        return cases;
    }

    /// Each thread runs the cases in an order of its own. Returns the largest error.
    static double errorFromThreads(const Graph& open, const std::vector<Case>& cases, int seed) {
        const auto model = std::make_shared<const SharedModel>(open, RunSettings{.threads = 1});
        const auto work = [&](int thread) {
            Random random(3 * seed + thread);
            ModelContext context(model);
            double error = 0;
            for (std::size_t run = 0; run < 2 * cases.size(); ++run) {
                const Case& chosen = cases[run < cases.size() ? (run + thread) % cases.size()
                                                              : random.integer(0, std::ssize(cases) - 1)];
                for (std::size_t index = 0; index < model->inputs().size(); ++index)
                    context.setInput(index, ValueRef::to(chosen.inputs.at(model->inputs()[index]->name)));
                context.run();
                for (std::size_t index = 0; index < chosen.expected.size(); ++index)
                    error = std::max(error,
                                     relativeError(context.output(index).toTensor(), chosen.expected[index]));
            }
            return error;
        };
        std::array others{std::async(std::launch::async, work, 1), std::async(std::launch::async, work, 2)};
        return std::max({work(0), others[0].get(), others[1].get()});
    }

    static void compare(const std::function<Graph(std::uint64_t)>& draw, int count, int leastOtherSizes) {
        int otherSizes = 0;
        for (int seed = 0; seed < std::max(count, qEnvironmentVariableIntValue("RANDOM_GRAPHS")); ++seed) {
            Random random(seed);
            const Graph fixed = draw(seed);
            const Graph open = withOpenAxes(fixed, [&](const Shape& shape, std::size_t axis) {
                return shape != Shape{1} && (axis != 1 || seed % 4 == 0);
            });
            const std::vector<Case> cases = casesOf(fixed, open, random);
            QVERIFY(!cases.empty());
            otherSizes += static_cast<int>(cases.size()) - 1;
            double error = 0;
            const std::string failure = errorOf([&] { error = errorFromThreads(open, cases, seed) + 1; });
            if (error < 1 || error > 1 + 1e-4)
                QFAIL(std::format("seed {}, error {} {}\n{}", seed, error - 1, failure,
                                  dump(open, analyze(open, builtinOperators())))
                          .c_str());
        }
        QCOMPARE_GE(otherSizes, leastOtherSizes);
    }

private slots:
    void graphsWithBranches() {
        compare([](std::uint64_t seed) { return randomGraph(seed); }, 60, 90);
    }
    void convolutions() { compare(randomConvolutions, 12, 24); }
    void encoders() { compare(randomEncoder, 8, 0); }
    void recurrences() { compare(randomRecurrence, 8, 3); }
    void views() { compare(randomViews, 40, 25); }

    /// Binding refuses a size that a shape rule promised wrongly, so this checks each rule on open sizes.
    void everyOperatorAndItsGradient() {
        int opened = 0;
        for (const Specimen& specimen : specimens("f32")) {
            SessionOptions options{{.phase = specimen.phase}};
            Session fixed(specimen.graph, options);
            const Graph open = withOpenAxes(specimen.graph, [](const Shape&, std::size_t) { return true; });
            for (const auto& [id, tensor] : fixed.feed().samples[0])
                options.inputs.tensors[open.node(id).name] = tensor;
            if (const std::vector<Source> sources = differentiableSources(open); !sources.empty()) {
                options.gradients = {{{specimen.node().id, 0}}, sources};
                std::vector<Tensor> results;
                errorOf([&] { results = runOnce(open, options); });
                if (results.empty())
                    options.gradients.reset();
            }
            const std::vector<Tensor> expected = runOnce(open, options);
            options.keepsSizesOpen = true;
            Session session(open, options);
            session.run();
            for (std::size_t index = 0; index < expected.size(); ++index) {
                QVERIFY2(session.output(index) == expected[index] ||
                             relativeError(session.output(index), expected[index]) <= 1e-5,
                         specimen.label.c_str());
            }
            opened += session.program()->inputTypes().areConcrete() ? 0 : 1;
        }
        QCOMPARE_GT(opened, 150);
    }
};

TY_SUITE("any_size", AnySizeTest);

} // namespace ty::test

#include "any_size_test.moc"
