#include "engine/core/text.h"
#include "tests/engine/passes/loop_models.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <numeric>
#include <regex>
#include <utility>

namespace ty::test {

class LoopGradientsTest : public QObject {
    Q_OBJECT

    using Literals = std::map<std::string, std::string>;

    /// The gradient of the first output's sum, for one input.
    static Tensor centralDifferences(const Graph& graph, const SessionOptions& options,
                                     const std::string& name) {
        constexpr double step = 1e-6;
        Session session(graph, options);
        const NodeId input = graph.findNode(name)->id;
        InputValues inputs = session.feed().samples[0];
        const Tensor centre = inputs.at(input);
        const auto objectiveAt = [&](std::int64_t moved, double distance) {
            inputs.at(input) = Tensor::generate(ElementType::F64, centre.extents(), [&](std::int64_t at) {
                return centre.at(at) + (at == moved ? distance : 0);
            });
            options.sharedTraining->draws = 0;
            session.run(inputs, nullptr);
            const std::vector<double> values = valuesOf(session.output(0));
            return std::accumulate(values.begin(), values.end(), 0.0);
        };
        return Tensor::generate(ElementType::F64, centre.extents(), [&](std::int64_t at) {
            return (objectiveAt(at, step) - objectiveAt(at, -step)) / (2 * step);
        });
    }

    /// Empty if the model's gradients for seeded inputs match central differences in f64, and in f32 the back
    /// ends agree. The model's floats are written as `real`.
    static std::string faultOf(const std::string& model, const std::string& names,
                               const Literals& literals = {}, Phase phase = Phase::Inference) {
        const auto graphIn = [&](const char* type) {
            return importText(std::regex_replace(model, std::regex("real"), type));
        };
        const auto optionsFor = [&](BackendKind backend) {
            SessionOptions options = withInputs(literals, backend);
            options.settings.phase = phase;
            options.sharedTraining = std::make_shared<TrainingState>();
            return options;
        };
        const auto gradientsOf = [&](const Graph& graph, BackendKind backend, bool isUnfused) {
            SessionOptions options = withGradients(optionsFor(backend), graph, names);
            options.isUnfused = isUnfused;
            Session session(graph, options);
            // The second run would show what the first left behind.
            session.run();
            options.sharedTraining->draws = 0;
            session.run();
            std::vector<Tensor> gradients;
            for (std::size_t index = 0; index < session.outputs().size(); ++index) {
                if (session.outputs()[index].isGradient)
                    gradients.push_back(session.output(index));
            }
            return gradients;
        };
        const Graph wide = graphIn("double");
        const Graph narrow = graphIn("float");
        const std::vector<Tensor> exact = gradientsOf(wide, BackendKind::Reference, false);
        const std::vector<Tensor> plain = gradientsOf(narrow, BackendKind::Reference, false);
        const std::array fast{gradientsOf(narrow, BackendKind::OneDnn, false),
                              gradientsOf(narrow, BackendKind::OneDnn, true)};
        for (std::size_t index = 0; const std::string& name : split(names, ',')) {
            const Tensor expected = centralDifferences(wide, optionsFor(BackendKind::Reference), name);
            if (relativeError(exact.at(index), expected) > 1e-6)
                return std::format("{} is {}, not {}", name, text(exact[index]), text(expected));
            for (const std::vector<Tensor>& gradients : fast) {
                if (relativeError(gradients[index], plain[index]) > 1e-5)
                    return std::format("{} is {} on oneDNN, not {}", name, text(gradients[index]),
                                       text(plain[index]));
            }
            ++index;
        }
        return {};
    }

    /// The cell with each iteration drawn out, on the same weights.
    static Sketch unrolled(const Sketch& looped, std::int64_t length) {
        Sketch sketch;
        sketch.input("h", "2x3").input("xs", std::format("{}x2x3", length));
        std::string state = "h";
        for (std::int64_t at = 0; at < length; ++at) {
            const auto named = [at](const char* name) { return std::format("{}{}", name, at); };
            sketch.add(named("x"), "Gather", "xs").bind(named("x"), 1, named("i64 "));
            sketch.add(named("layer"), "Gemm", state, "units=3");
            for (const auto& [port, name] : {std::pair{1, "loop/layer.weight"}, {2, "loop/layer.bias"}}) {
                sketch.graph.setWeight(name, looped.graph.weights().at(name));
                sketch.graph.connect({sketch.id(named("layer")), port}, Binding{name});
            }
            sketch.add(named("sum"), "Add", named("layer") + "," + named("x"));
            sketch.add(state = named("tanh"), "Tanh", named("sum"));
        }
        return sketch.output(state);
    }

private slots:
    void anyNumberOfIterationsMatchesCentralDifferences() {
        const std::string model = R"(
            main (real[2, 3] h, real[3, 3] w, real[5, 2, 3] xs, int64 n) => (real y) {
                last, all = Loop (n, , h) <body = step (int64 i, bool go, real[2, 3] v) => (bool go, real[2, 3] next, real[2, 3] seen) {
                    x = Gather (xs, i)
                    product = MatMul (v, w)
                    sum = Add (product, x)
                    next = Tanh (sum)
                    seen = Mul (next, v)
                }>
                waves = Sin (all)
                total = ReduceSum <keepdims = 0> (waves)
                squares = ReduceSumSquare <keepdims = 0> (last)
                y = Add (total, squares)
            })";
        for (const char* count : {"i64 0", "i64 1", "i64 2", "i64 5"})
            QCOMPARE(faultOf(model, "h, w, xs", {{"n", count}}), "");
        QCOMPARE(faultOf(model, "w", {{"n", "i64 3"}}), "");
    }

    void aConditionFromTheRunDecidesHowFarBackItGoes() {
        const Graph graph = importText(R"(
            main (float x, float w) => (float y) <float limit = {20}> {
                start = Less (x, limit)
                y = Loop (, start, x) <body = step (int64 i, bool go, float v) => (bool on, float next) {
                    next = Mul (v, w)
                    on = Less (next, limit)
                }>
            })");
        const auto resultsFrom = [&](const std::string& x) {
            return resultsOf(graph, withGradients(withInputs({{"x", x}, {"w", "2"}}), graph, "x, w"));
        };
        QCOMPARE(resultsFrom("3"), "24 | 8 | 36");
        QCOMPARE(resultsFrom("11"), "22 | 2 | 11");
        QCOMPARE(resultsFrom("30"), "30 | 1 | 0");
    }

    void itMatchesTheUnrolledGraph() {
        const Sketch looped = cellLoop(4);
        const Sketch flat = unrolled(looped, 4);
        const std::string names = "h, xs, loop/layer.weight, loop/layer.bias";
        for (const BackendKind backend : {BackendKind::Reference, BackendKind::OneDnn}) {
            const std::vector<Tensor> actual =
                runOnce(looped.graph, withGradients({{backend}}, looped.graph, names));
            const std::vector<Tensor> expected =
                runOnce(flat.graph, withGradients({{backend}}, flat.graph, names));
            for (std::size_t index = 0; index < expected.size(); ++index)
                QCOMPARE_LT(relativeError(actual[index], expected[index]), 1e-5);
        }
    }

    void layersWithWorkspacesAndModulesWorkInABody() {
        Sketch sketch;
        sketch.input("x", "2x16x6x6").add("outer", "Module", "x");
        sketch.add("outer/loop", "Loop", "_, _, outer/in").bind("outer/loop", 0, "i64 3");
        sketch.add("outer/loop/block", "Module", "outer/loop/value");
        std::string last = "outer/loop/block/in";
        for (const auto& [op, attributes] : {std::pair{"Conv", "filters=16; bias=0"},
                                             {"BatchNormalization", ""},
                                             {"Relu", ""},
                                             {"MaxPool", "kernel_shape=3,3; strides=1,1; pads=1,1,1,1"},
                                             {"Dropout", ""}}) {
            const std::string name = std::string("outer/loop/block/") + op;
            sketch.add(name, op, std::exchange(last, name), attributes);
        }
        sketch.wire("outer/loop/block/out", 0, last).wire("outer/loop/next", 0, "outer/loop/block");
        sketch.wire("outer/out", 0, "outer/loop").add("y", "Sin", "outer").output("y");
        for (const Phase phase : {Phase::Inference, Phase::Training}) {
            const auto resultsOn = [&](BackendKind backend) {
                return runOnce(
                    sketch.graph,
                    withGradients(
                        {{.backend = backend, .phase = phase}}, sketch.graph,
                        "x, outer/loop/block/Conv.weight, outer/loop/block/BatchNormalization.bias"));
            };
            const std::vector<Tensor> expected = resultsOn(BackendKind::Reference);
            for (std::size_t index = 0; const Tensor& actual : resultsOn(BackendKind::OneDnn))
                QCOMPARE_LT(relativeError(actual, expected[index++]), 1e-4);
        }
    }

    void oneProgramServesAnyBatchAndLength() {
        const Graph graph = importText(R"(
            main (float[N, 2] h, float[T, N, 2] xs, float[2, 2] w) => (float[T, N, 2] y) {
                last, y = Scan (h, xs) <num_scan_inputs = 1, body = step (float[N, 2] v, float[N, 2] x) => (float[N, 2] next, float[N, 2] seen) {
                    product = MatMul (v, w)
                    sum = Add (product, x)
                    next = Tanh (sum)
                    seen = Sin (next)
                }>
            })");
        SessionOptions open = withGradients({}, graph, "h, xs, w");
        open.keepsSizesOpen = true;
        Session session(graph, open);
        Random random(1);
        for (const auto& [length, batch] : {std::pair{3, 2}, {7, 1}, {0, 4}, {2, 2}}) {
            SessionOptions fixed = withGradients({{BackendKind::Reference}}, graph, "h, xs, w");
            InputValues inputs;
            for (const auto& [name, extents] :
                 {std::pair{"h", Extents{batch, 2}}, {"xs", {length, batch, 2}}, {"w", {2, 2}}}) {
                const Tensor values = Tensor::generate(ElementType::F32, extents,
                                                       [&](std::int64_t) { return random.uniform(-1, 1); });
                inputs.emplace(graph.findNode(name)->id, values);
                fixed.inputs.tensors[name] = values;
            }
            session.run(inputs, nullptr);
            for (std::size_t index = 0; const Tensor& expected : runOnce(graph, fixed))
                QCOMPARE_LT(relativeError(session.output(index++), expected), 1e-5);
        }
    }

    void stringsMayBeCarriedAndDecide() {
        Sketch sketch = cubingLoop();
        sketch.input("word", "scalar", "string").set("loop", "carried=2");
        sketch.add("loop/word", "BodyInput", "").wire("loop", 3, "word");
        sketch.add("loop/echo", "Add", "loop/word, loop/word")
            .add("loop/next word", "BodyOutput", "loop/echo");
        sketch.add("loop/number", "Cast", "loop/word", "to=1")
            .add("loop/again", "Mul", "loop/scaled, loop/number");
        sketch.wire("loop/next", 0, "loop/again");
        // The words are 1, 11 and 1111.
        QCOMPARE(resultsOf(sketch.graph,
                           withGradients(withInputs({{"x", "0.5"}, {"word", R"("1")"}}), sketch.graph, "x")),
                 "48884 | 97768");
    }

    /// The gradient gets from `a` to `c` by way of `b`. It never meets `d`, whose operator has none.
    void aGradientPassesFromOneCarriedValueToAnother() {
        QCOMPARE(faultOf(R"(
            main (real[2] x, real[2] z, int64 n) => (real[2] y) <int64 zero = {0}, int64 one = {1}> {
                y, b1, c1, count, unused = Loop (n, , z, z, x, zero, x) <body = step (int64 i, bool go, real[2] a, real[2] b, real[2] c, int64 k, real[2] d)
                        => (bool go, real[2] a2, real[2] b2, real[2] c, int64 k2, real[2] d2) {
                    a2 = Mul (a, b)
                    b2 = Sin (c)
                    k2 = Add (k, one)
                    d2 = ReduceProd (d)
                }>
            })",
                         "x", {{"n", "i64 4"}}),
                 "");
    }

    void carriedValuesMayChangeTheirShape() {
        const std::string model = R"(
            main (real[1] x, real[1] w, int64 n) => (real[?] y) {
                grown = Loop (n, , x) <body = step (int64 i, bool go, real[?] v) => (bool go, real[?] next) {
                    scaled = Mul (v, w)
                    waves = Cos (scaled)
                    next = Concat <axis = 0> (v, waves)
                }>
                y = Sin (grown)
            })";
        for (const char* count : {"i64 0", "i64 1", "i64 4"})
            QCOMPARE(faultOf(model, "x, w", {{"n", count}}), "");
    }

    void tablesMayBeAppendedToOrRebuilt() {
        for (const char* count : {"i64 0", "i64 1", "i64 4"})
            QCOMPARE(faultOf(appendingLoop, "x, w", {{"n", count}}), "");
        const std::string prepending =
            std::regex_replace(appendingLoop, std::regex(R"(\(old, entry\))"), "(old, entry, first)");
        QCOMPARE(faultOf(prepending, "x, w", {{"n", "i64 3"}}), "");
        QCOMPARE(faultOf(R"(
            main (real[3, 2] xs, real[2] w) => (real[?] y) <int64 n = {3}> {
                empty = SequenceEmpty ()
                rows = SplitToSequence <keepdims = 0> (xs)
                list = Loop (n, , empty) <body = step (int64 i, bool go, seq(real[2]) old) => (bool go, seq(real[2]) longer) {
                    x = SequenceAt (rows, i)
                    entry = Mul (x, w)
                    longer = SequenceInsert (old, entry)
                }>
                all = ConcatFromSequence <axis = 0> (list)
                y = Sin (all)
            })",
                         "xs, w"),
                 "");
    }

    void anInnerLoopMayCollect() {
        QCOMPARE(faultOf(R"(
            main (real[2] x, int64 n) => (real[2] y) {
                y = Loop (n, , x) <body = outer (int64 i, bool go, real[2] v) => (bool go, real[2] next) {
                    last, all = Loop (n, , v) <body = inner (int64 j, bool on, real[2] s) => (bool on, real[2] t, real[2] seen) {
                        t = Sin (s)
                        seen = Identity (t)
                    }>
                    total = ReduceSum (all)
                    next = Add (last, total)
                }>
            })",
                         "x", {{"n", "i64 3"}}),
                 "");
    }

    void branchesAndLoopsMayBeNested() {
        QCOMPARE(faultOf(R"(
            main (real[2] x, real[2] w, real[2] u, real[4, 2] xs, int64 n) => (real[2] y) <int64 three = {3}> {
                y = Loop (n, , x) <body = outer (int64 i, bool go, real[2] v) => (bool go, real[2] next) {
                    isEarly = Less (i, three)
                    next = If (isEarly) <
                        then_branch = early () => (real[2] stepped) {
                            stepped = Loop (i, , v) <body = inner (int64 j, bool on, real[2] s) => (bool on, real[2] t) {
                                row = Gather (xs, j)
                                scaled = Mul (s, w)
                                sum = Add (scaled, row)
                                t = Sin (sum)
                            }>
                        },
                        else_branch = late () => (real[2] product) {
                            own = Gather (xs, i)
                            factor = Add (own, u)
                            product = Mul (v, factor)
                        }>
                }>
            })",
                         "x, w, u, xs", {{"n", "i64 4"}}),
                 "");
    }

    void aLoopMayBeInABranchAndFeedBranches() {
        const std::string model = R"(
            main (real[2] x, real[2] w, bool p, bool q) => (real[?] y) <int64 n = {3}> {
                y = If (p) <
                    then_branch = looping () => (real[?] picked) {
                        last, all = Loop (n, , x) <body = step (int64 i, bool go, real[2] v) => (bool go, real[2] next, real[2] seen) {
                            next = Mul (v, w)
                            seen = Sin (v)
                        }>
                        picked = If (q) <
                            then_branch = a () => (real[2] one) { one = Cos (last) },
                            else_branch = b () => (real[2] other) { other = Einsum <equation = "ij,ij->j"> (all, all) }>
                    },
                    else_branch = plain () => (real[2] sum) { sum = Add (x, w) }>
            })";
        for (const auto& [p, q] : {std::pair{"true", "true"}, {"true", "false"}, {"false", "true"}})
            QCOMPARE(faultOf(model, "x, w", {{"p", p}, {"q", q}}), "");
        const Graph graph = importText(std::regex_replace(model, std::regex("real"), "float"));
        Session untaken(graph, withGradients(withInputs({{"p", "false"}}), graph, "x, w"));
        RunTrace trace;
        untaken.run(0, &trace);
        for (const StepTime& time : trace.steps)
            QCOMPARE_NE(untaken.steps()[time.step].kind, "loop");
    }

    void aScanGoesAlongAnyAxisInEitherDirection() {
        QCOMPARE(faultOf(R"(
            main (real[2] h, real[2, 4] xs, real[4, 2] zs, real[2] w) => (real[2, 4] y) {
                last, all = Scan (h, xs, zs) <num_scan_inputs = 2, scan_input_axes = [1, 0], scan_input_directions = [0, 1],
                        scan_output_axes = [1], scan_output_directions = [1],
                        body = step (real[2] v, real[2] x, real[2] z) => (real[2] next, real[2] seen) {
                    scaled = Mul (v, w)
                    sum = Add (scaled, x)
                    next = Tanh (sum)
                    seen = Mul (next, z)
                }>
                y = Mul (all, xs)
            })",
                         "h, xs, zs, w"),
                 "");
    }

    void slicesOfOneInputAddUp() {
        const std::string model = R"(
            main (real[2] x, real[4, 2] xs) => (real[?] y) <int64 n = {3}, int64[1] zero = {0}, int64[1] two = {2}> {
                y = Loop (n, , x) <body = step (int64 i, bool go, real[2] v) => (bool go, real[2] next) {
                    start = Unsqueeze (i, zero)
                    end = Add (start, two)
                    window = Slice (xs, start, end)
                    row = Gather (xs, i)
                    first = Einsum <equation = "ij,j,j->j"> (window, row, v)
                    second = ReduceMean <keepdims = 0> (xs, zero)
                    next = Add (first, second)
                }>
            })";
        QCOMPARE(faultOf(model, "x, xs"), "");
        const Graph halves = importText(std::regex_replace(model, std::regex("real"), "float16"));
        const Graph floats = importText(std::regex_replace(model, std::regex("real"), "float"));
        const std::string rows = "[[1, 2], [0.5, 1], [1, -1], [2, 0.5]]";
        const Tensor half = runOnce(
            halves, withGradients(withInputs({{"x", "f16 [1, 2]"}, {"xs", "f16 " + rows}}), halves, "xs"))[1];
        QCOMPARE_LT(relativeError(half.convertedTo(ElementType::F32),
                                  runOnce(floats, withGradients(withInputs({{"x", "[1, 2]"}, {"xs", rows}}),
                                                                floats, "xs"))[1]),
                    0x1p-8);
    }

    void theWayBackRepeatsTheRandomDraws() {
        QCOMPARE(faultOf(R"(
            main (real[8] x, real[8] w) => (real[8] y) <int64 n = {3}, int64 two = {2}, float ratio = {0.25}> {
                y = Loop (n, , x) <body = outer (int64 i, bool go, real[8] v) => (bool go, real[8] next) {
                    noise = RandomUniformLike (v)
                    noisy = Mul (v, noise)
                    next = Loop (two, , noisy) <body = inner (int64 j, bool on, real[8] s) => (bool on, real[8] t) {
                        dropped = Dropout (s, ratio)
                        sum = Add (dropped, w)
                        t = Sin (sum)
                    }>
                }>
            })",
                         "x, w", {}, Phase::Training),
                 "");
    }

    void refusalsNameTheNodeInTheBody() {
        Sketch sketch;
        sketch.input("x", "2x2").add("loop", "Loop", "_, _, x").add("loop/det", "Det", "loop/value");
        sketch.add("loop/scaled", "Mul", "loop/value, loop/det")
            .wire("loop/next", 0, "loop/scaled")
            .output("loop");
        QCOMPARE(errorOf([&] { runOnce(sketch.graph, withGradients({}, sketch.graph, "x")); }),
                 "loop/det: the gradient of Determinant cannot be computed");
        TY_FAILS_WITH(runOnce(sketch.graph, withGradients({}, sketch.graph, "x", "loop/scaled")),
                      "loop/scaled is inside a Loop, so it has a value for each iteration");
    }
};

TY_SUITE("loop_gradients", LoopGradientsTest);

} // namespace ty::test

#include "loop_gradients_test.moc"
