#include "engine/analysis/analysis.h"
#include "engine/backends/cpu/device.h"
#include "engine/ops/builtin.h"
#include "tests/support/allocation_count.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <algorithm>

namespace ty::test {

class BindingTest : public QObject {
    Q_OBJECT

    /// One block of a transformer, with the shape arithmetic that PyTorch's older exporter writes.
    static Graph encoder() {
        Graph graph = importText(R"(g (float[N,T,32] x, float[N,1,1,T] mask) => (float[N,T,32] y)
            <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] heads = {4}, int64[1] rest = {-1},
             float half = {0.5}, float unit = {1}, float root = {1.4142135}, float[1] w = {0}> {
            shape = Shape(x)  n = Slice(shape, zero, one)  t = Gather(shape, one)
            split = Concat<axis=0>(n, t, heads, rest)
            projected = MatMul(x, w)  parts = Reshape(projected, split)
            q = Transpose<perm=[0,2,1,3]>(parts)  k = Transpose<perm=[0,2,3,1]>(parts)
            scores = MatMul(q, k)  masked = Add(scores, mask)  weights = Softmax<axis=-1>(masked)
            mixed = MatMul(weights, q)  back = Transpose<perm=[0,2,1,3]>(mixed)
            wide = Shape(back)  lead = Slice(wide, zero, two)  joined = Concat<axis=0>(lead, rest)
            whole = Reshape(back, joined)  h = MatMul(whole, w)
            scaled = Div(h, root)  bent = Erf(scaled)  lifted = Add(bent, unit)  gated = Mul(h, lifted)
            y = Mul(gated, half) })");
        graph.setWeight("w", {noise({32, 32}), WeightRole::Trainable});
        return graph;
    }

    static Tensor noise(const Extents& extents) {
        Random random(toString(extents));
        return Tensor::generate(ElementType::F32, extents,
                                [&](std::int64_t) { return random.uniform(-0.5, 0.5); });
    }

    static NamedInputs sentence(std::int64_t batch, std::int64_t tokens) {
        return {{"x", noise({batch, tokens, 32})}, {"mask", noise({batch, 1, 1, tokens})}};
    }

    static InputValues byNode(const Graph& graph, const NamedInputs& inputs) {
        InputValues values;
        for (const auto& [name, tensor] : inputs)
            values[inputNamed(graph, name).id] = tensor;
        return values;
    }

    static SessionOptions open(NamedInputs inputs = {}) {
        return {.inputs = {std::move(inputs)}, .keepsSizesOpen = true};
    }

    static double errorAt(Session& session, const Graph& graph, const NamedInputs& inputs) {
        session.run(byNode(graph, inputs));
        return relativeError(session.output(0), runOnce(graph, {{BackendKind::Reference}, {inputs}})[0]);
    }

    static std::string typeOfOutput(const std::string& text) {
        const Graph graph = importText(text);
        const Analysis analysis = analyze(graph, builtinOperators());
        const ValueFacts* facts = analysis.factsOf(*graph.nodesOf(own::output)[0]->wire(0));
        return facts ? toString(facts->type.shape) : "deferred";
    }

    static Texts titlesOf(const Session& session) {
        Texts titles;
        std::ranges::transform(session.steps(), std::back_inserter(titles), &StepInfo::kind);
        return titles;
    }

    static Graph appending(const std::string& entry) {
        return importText(R"(g (int64 n, float[2] x) => (float[M,2] y) <int64 last = {-1}> {
            first = SequenceConstruct(x)
            all = Loop(n, , first) <body = b (int64 i, bool c, seq(float[2]) list) => (bool go, seq(float[2]) longer) {
                go = Identity(c) )" +
                          entry + R"( longer = SequenceInsert(list, entry) }>
            y = ConcatFromSequence<axis=0, new_axis=1>(all) })");
    }

private slots:
    void sizesStayExpressions() {
        QCOMPARE(
            typeOfOutput("g (float[N,P] a, float[N,T] b) => (float[?,?] y) { y = Concat<axis=1>(a, b) }"),
            "N×(P + T)");
        QCOMPARE(typeOfOutput(R"(g (float[1,3,H,W] x) => (float[?,?,?,?] y) {
            half = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(x)
            y = MaxPool<kernel_shape=[2,1], strides=[2,1]>(half) })"),
                 "1×3×((H + 1)//4)×((W + 1)//2)");
        QCOMPARE(
            typeOfOutput(
                R"(g (float[N,T,8] x) => (float[?,?] y) <int64 i = {0}, int64 j = {1}, int64[1] k = {0}, int64[1] r = {-1}> {
            s = Shape(x)  n = Gather(s, i)  t = Gather(s, j)  m = Mul(n, t)  u = Unsqueeze(m, k)
            c = Concat<axis=0>(u, r)  y = Reshape(x, c) })"),
            "(N*T)×8");
        QCOMPARE(typeOfOutput(R"(g (float[P] a, float[T] b) => (int64[?] y) <int64 one = {1}> {
            p = Size(a)  t = Size(b)  end = Add(p, t)  y = Range(p, end, one) })"),
                 "T");
        QCOMPARE(typeOfOutput("g (float[4,6] x, int64[3] to) => (float[?,?,?] y) { y = Reshape(x, to) }"),
                 "?×?×?");
    }

    void openSizesKeepEveryFusionAndOneRowForEachStep() {
        const Graph graph = encoder();
        SessionOptions options = open(sentence(1, 9));
        options.sharedBackend = cpu::makeBackend();
        Session session(graph, options);
        QCOMPARE(session.program()->sections().size(), 1U);
        const Texts first = titlesOf(session);
        QCOMPARE(first, titlesOf(Session(graph, {.inputs = {sentence(1, 9)}})));
        for (const std::int64_t tokens : {40, 2, 17, 40, 70})
            QCOMPARE_LT(errorAt(session, graph, sentence(1 + tokens % 3, tokens)), 1e-5);
        QCOMPARE(session.bindings().count, 5);
        QCOMPARE(session.stepsOfLatestRun().back().results[0].type, "f32 2×70×32");
        if (hasVectorKernels()) {
            QCOMPARE(titlesOf(session), (Texts{"input", "input", "matmul", "attention", "matmul"}));
            QCOMPARE(options.sharedBackend->primitivesCreated(), 0);
        }
    }

    void int8LayersTakeAnySize() {
        const Graph graph = encoder();
        SessionOptions options = open(sentence(1, 9));
        options.settings.precision = Precision::Int8;
        Session session(graph, options);
        for (const std::int64_t tokens : {30, 5}) {
            session.run(byNode(graph, sentence(2, tokens)));
            const Tensor fixed = runOnce(graph, {options.settings, {sentence(2, tokens)}})[0];
            QCOMPARE_LT(relativeError(session.output(0), fixed), 1e-5);
        }
        QCOMPARE(std::ranges::count_if(session.steps(),
                                       [](const StepInfo& step) {
                                           return step.kind == "matmul" && step.element == "u8" &&
                                                  !step.isPortable();
                                       }),
                 2);
    }

    void aTraceHasTheWorkOfItsOwnSizes() {
        const Graph graph =
            Sketch().input("x", "Nx8").add("dense", "Gemm", "x", "units=4").output("dense").graph;
        Session session(graph, open());
        RunTrace trace;
        for (const std::int64_t rows : {3, 50}) {
            session.run(byNode(graph, {{"x", noise({rows, 8})}}), &trace);
            QCOMPARE(trace.steps.back().flops, session.steps().back().flops * static_cast<double>(rows));
        }
    }

    void aRunAtSizesAlreadySeenAllocatesNothing() {
        if (!hasVectorKernels())
            TY_SKIP("oneDNN allocates inside each call");
        const Graph graph = encoder();
        Session session(graph, open(sentence(1, 3)));
        const std::array inputs{byNode(graph, sentence(1, 3)), byNode(graph, sentence(2, 60)),
                                byNode(graph, sentence(1, 20))};
        std::int64_t before = 0;
        for (int round = 0; round < 2; ++round) {
            before = allocationCount();
            for (const InputValues& values : inputs)
                session.run(values);
        }
        QCOMPARE(allocationCount(), before);
    }

    void theCacheStaysWithinItsBytes() {
        const Graph graph = encoder();
        SessionOptions options = open(sentence(1, 1));
        options.planCacheBytes = 200'000;
        Session session(graph, options);
        for (std::int64_t tokens = 2; tokens < 100; ++tokens)
            session.run(byNode(graph, sentence(1, tokens)));
        QCOMPARE_LE(session.context().shared().plans.bytes(), options.planCacheBytes);
        const std::int64_t before = session.bindings().count;
        QCOMPARE_LT(errorAt(session, graph, sentence(1, 2)), 1e-5);
        QCOMPARE(session.bindings().count, before + 1);
    }

    void sizesThatDoNotFitNameTheirCause() {
        const Graph graph = encoder();
        Session session(graph, open(sentence(1, 4)));
        TY_FAILS_WITH(session.run(byNode(graph, {{"x", noise({1, 4, 32})}, {"mask", noise({1, 1, 1, 5})}})),
                      "mask: expected f32 N×1×1×T, got f32 1×1×1×5");
        QCOMPARE_LT(errorAt(session, graph, sentence(1, 5)), 1e-5);
        const Graph pooled = Sketch()
                                 .input("x", "1x1xT")
                                 .add("pool", "MaxPool", "x", "kernel_shape=4; strides=4")
                                 .output("pool")
                                 .graph;
        Session small(pooled, open());
        TY_FAILS_WITH(small.run(byNode(pooled, {{"x", noise({1, 1, 2})}})),
                      "pool: a window of 4 does not fit");
    }

    void sizesThatARunTellsAddNoRows() {
        const Graph graph =
            importText(R"(g (float[T] x) => (float[?] y) <float zero = {0}, int64[1] flat = {-1}> {
            positive = Greater(x, zero)  places = NonZero(positive)  list = Reshape(places, flat)
            kept = Gather(x, list)  bent = Tanh(kept)  y = Add(bent, bent) })");
        Session session(graph, open({{"x", noise({9})}}));
        session.run();
        const std::size_t rows = session.steps().size();
        for (std::int64_t length = 10; length < 40; ++length)
            QCOMPARE_LT(errorAt(session, graph, {{"x", noise({length})}}), 1e-5);
        QCOMPARE(session.steps().size(), rows);
    }

    void aBranchForOtherSizesFailsOnlyIfItIsTaken() {
        const Graph graph = importText(
            R"(g (float[T] x, bool pairs) => (float[?] y) <int64[2] twos = {-1, 2}, int64[1] axis = {1}> {
            y = If(pairs) <then_branch = a () => (float[?] t) { r = Reshape(x, twos)  t = ReduceSum<keepdims=0>(r, axis) },
                           else_branch = b () => (float[?] e) { e = Neg(x) }> })");
        Session session(graph, open());
        const auto run = [&](const char* x, const char* pairs) {
            session.run(byNode(graph, {{"x", literal(x)}, {"pairs", literal(pairs)}}));
            return text(session.output(0));
        };
        QCOMPARE(run("[1.0, 2, 3]", "false"), "[-1, -2, -3]");
        QCOMPARE(run("[1.0, 2, 3, 4]", "true"), "[3, 7]");
        TY_FAILS_WITH(run("[1.0, 2, 3]", "true"), "cannot be reshaped");
    }

    void aValueThatGrowsInALoopIsCompiledTwice() {
        const Graph graph = importText(R"(g (int64 n, float[1] x) => (float[?] y) {
            y = Loop(n, , x) <body = b (int64 i, bool c, float[?] list) => (bool go, float[?] longer) {
                go = Identity(c)  longer = Concat<axis=0>(list, x) }> })");
        Session session(graph, withInputs({{"n", "i64 200"}, {"x", "[1.0]"}}));
        session.run();
        QCOMPARE(session.output(0).size(), 201);
        QCOMPARE(session.compilations(), 2);
        const std::int64_t before = session.bindings().count;
        session.run();
        QCOMPARE_LE(session.bindings().count, before + 1);
    }

    void appendingToATableBindsNothingForEachIteration() {
        const std::array entries{
            "entry = Add(x, x)", "before = SequenceAt(list, last)  entry = Add(before, x)",
            "count = SequenceLength(list)  wide = Cast<to=1>(count)  entry = Mul(x, wide)"};
        for (const char* entry : entries) {
            const Graph graph = appending(entry);
            for (const char* trips : {"i64 0", "i64 3"})
                QVERIFY(!resultsOf(graph, withInputs({{"n", trips}, {"x", "[1.0, 2]"}})).empty());
            Session session(graph, withInputs({{"n", "i64 500"}, {"x", "[1.0, 2]"}}));
            session.run();
            QCOMPARE(session.output(0).extents(), (Extents{501, 2}));
            QCOMPARE_LE(session.bindings().count, 4);
        }
        QCOMPARE(resultsOf(appending(entries[1]), withInputs({{"n", "i64 2"}, {"x", "[1.0, 2]"}})),
                 "[[1, 2], [2, 4], [3, 6]]");
    }
};

TY_SUITE("binding", BindingTest);

} // namespace ty::test

#include "binding_test.moc"
