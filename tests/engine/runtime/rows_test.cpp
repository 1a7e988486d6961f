#include "engine/io/model_file.h"
#include "engine/ir/bodies.h"
#include "engine/ops/builtin.h"
#include "tests/support/allocation_count.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class RowsTest : public QObject {
    Q_OBJECT

    /// Rows whose first feature is positive take the true port.
    static Sketch divided(const std::string& shape = "Nx2") {
        Sketch sketch;
        sketch.input("x", shape).add("first", "Gather", "x", "axis=-1").bind("first", 1, "i64 0");
        sketch.add("positive", "Greater", "first").bind("positive", 1, "0");
        return sketch.add("gate", "Switch", "x, positive");
    }

    static Sketch negating(const std::string& shape = "Nx2") {
        return divided(shape)
            .add("neg", "Neg", "gate:1")
            .add("merge", "Merge", "gate:0, neg")
            .output("merge");
    }

    static std::string on(const Sketch& sketch, const std::string& x) {
        return resultsOf(sketch.graph, withInputs({{"x", x}}));
    }

private slots:
    void eachSampleGoesItsOwnWayAndComesBackInItsPlace() {
        Sketch sketch = negating().output("merge:1");
        QCOMPARE(sketch.problems(), "");
        QCOMPARE(sketch.typeOf("neg"), "f32 #positive×2");
        QCOMPARE(sketch.typeOf("merge"), "f32 N×2");
        QCOMPARE(on(sketch, "[[1, 2], [-3, 4], [5, 6]]"), "[[-1, -2], [-3, 4], [-5, -6]] | i64 [1, 0, 1]");
    }

    void tokensKeepTheirRank() {
        const Sketch sketch = negating("NxTx2").output("merge:1");
        QCOMPARE(sketch.typeOf("neg"), "f32 #positive×1×2");
        QCOMPARE(on(sketch, "[[[1, 2], [-3, 4]], [[-5, 6], [7, 8]]]"),
                 "[[[-1, -2], [-3, 4]], [[-5, 6], [-7, -8]]] | i64 [[1, 0], [0, 1]]");
    }

    void anEmptyBranchRunsNoStepAndTheOthersCountTheirOwnRows() {
        Sketch sketch = divided();
        sketch.add("wide", "Gemm", "gate:1", "units=2").add("merge", "Merge", "gate:0, wide").output("merge");
        const auto flopsOn = [&](const std::string& x) {
            Session session(sketch.graph, withInputs({{"x", x}}));
            RunTrace trace;
            session.run(0, &trace);
            double flops = 0;
            for (const StepTime& step : trace.steps)
                flops += session.steps()[step.step].title() == "wide" ? step.flops : 0;
            return flops;
        };
        const double ofOne = flopsOn("[[1, 0], [-1, 0], [-1, 0]]");
        QCOMPARE_GT(ofOne, 0);
        const Graph ofFive = Sketch(sketch).set("x", "shape=5x2").graph;
        QCOMPARE(flopsOf(ofFive, builtinOperators(), analyze(ofFive, builtinOperators()), sketch.id("wide")),
                 5 * ofOne);
        QCOMPARE(flopsOn("[[1, 0], [1, 0], [1, 0]]"), 3 * ofOne);
        Session session(sketch.graph, withInputs({{"x", "[[-1, 0], [-1, 0]]"}}));
        QCOMPARE(callsOf(session, "wide"), 0);
    }

    void aRunOfKnownCountsBindsAndAllocatesNothing() {
        const Sketch sketch = negating();
        Session session(sketch.graph, withInputs({{"x", "[[1, 2], [-3, 4], [5, 6]]"}}));
        const std::array<InputValues, 2> inputs{
            InputValues{{sketch.id("x"), literal("[[1, 2], [-3, 4], [5, 6]]")}},
            InputValues{{sketch.id("x"), literal("[[-1, 2], [-3, 4], [5, 6]]")}}};
        for (const InputValues& each : inputs)
            session.run(each);
        const std::int64_t bindings = session.bindings().count;
        const std::int64_t before = allocationCount();
        for (const InputValues& each : inputs)
            session.run(each);
        QCOMPARE(allocationCount(), before);
        QCOMPARE(session.bindings().count, bindings);
    }

    void aValueFromOutsideIsDividedButAWeightOfTheSameSizeIsNot() {
        Sketch sketch = divided("2x2");
        sketch.add("swap", "Constant", "", "value=[[0, 1], [1, 0]]").add("product", "MatMul", "gate:1, swap");
        sketch.add("sum", "Add", "product, x").add("merge", "Merge", "gate:0, sum").output("merge");
        QCOMPARE(on(sketch, "[[-1, 2], [3, 4]]"), "[[-1, 2], [7, 7]]");
    }

    void aGateDividesWhatItsNodeReads() {
        Sketch sketch = divided();
        sketch.add("neg", "Neg", "x")
            .wire("neg", gatePort, "gate:1")
            .add("merge", "Merge", "gate:0, neg")
            .output("merge");
        QCOMPARE(on(sketch, "[[1, 2], [-3, 4]]"), "[[-1, -2], [-3, 4]]");
    }

    void oneRowStandsForEachRowOfItsBranch() {
        Sketch sketch = divided();
        sketch.add("fixed", "Constant", "", "value=[[8, 9]]").wire("fixed", gatePort, "gate:1");
        sketch.add("merge", "Merge", "gate:0, fixed").output("merge");
        QCOMPARE(on(sketch, "[[1, 2], [-3, 4], [5, 6]]"), "[[8, 9], [-3, 4], [8, 9]]");
    }

    void oneMergeUndoesNestedSwitches() {
        Sketch sketch = divided();
        sketch.add("second", "Gather", "x", "axis=-1").bind("second", 1, "i64 1");
        sketch.add("large", "Greater", "second")
            .bind("large", 1, "5")
            .add("inner", "Switch", "gate:1, large");
        sketch.add("neg", "Neg", "inner:0").add("twice", "Add", "inner:1, x");
        sketch.add("merge", "Merge", "neg, gate:0, twice").output("merge").output("merge:1");
        QCOMPARE(sketch.problems(), "");
        QCOMPARE(on(sketch, "[[1, 9], [-3, 9], [5, 1]]"), "[[2, 18], [-3, 9], [-5, -1]] | i64 [2, 1, 0]");
    }

    void aLoopInABranchGetsItsRowsAndASwitchInALoopDividesThem() {
        Sketch outside = divided();
        outside.add("loop", "Loop", "_, _, gate:1").bind("loop", 0, "i64 2");
        const Body body = bodyOf(outside.graph, outside.id("loop"));
        const std::string carried = outside.graph.node(body.inputs[firstCarriedPort]).name;
        const std::string result = outside.graph.node(body.outputs[1]).name;
        Sketch inside = outside;
        outside.add("loop/twice", "Add", carried + "," + carried).wire(result, 0, "loop/twice");
        outside.add("merge", "Merge", "gate:0, loop").output("merge");
        QCOMPARE(on(outside, "[[1, 2], [-3, 4], [5, 6]]"), "[[4, 8], [-3, 4], [20, 24]]");
        const auto gradientOf = [](const Sketch& sketch) {
            const SessionOptions inputs = withInputs({{"x", "[[1, 2], [-3, 4], [5, 6]]"}});
            return text(runOnce(sketch.graph, withGradients(inputs, sketch.graph, "x")).back());
        };
        QCOMPARE(gradientOf(outside), "[[4, 4], [1, 1], [4, 4]]");

        inside.wire("loop", firstCarriedPort, "x")
            .add("loop/top", "ReduceMax", carried)
            .bind("loop/top", 1, "i64 [1]");
        inside.add("loop/small", "Less", "loop/top").bind("loop/small", 1, "5");
        inside.add("loop/gate", "Switch", carried + ", loop/small")
            .add("loop/twice", "Add", "loop/gate:1," + carried);
        inside.add("loop/merge", "Merge", "loop/gate:0, loop/twice")
            .wire(result, 0, "loop/merge")
            .output("loop");
        QCOMPARE(on(inside, "[[1, 2], [-3, 4], [5, 6]]"), "[[4, 8], [-6, 8], [5, 6]]");
        QCOMPARE(gradientOf(inside), "[[4, 4], [2, 2], [1, 1]]");
    }

    void anIndexChoosesAmongPorts() {
        Sketch sketch;
        sketch.input("x", "Nx1").input("i", "N", "i64").add("gate", "Switch", "x, i", "ports=3");
        sketch.add("neg", "Neg", "gate:1").add("square", "Mul", "gate:2, gate:2");
        sketch.add("merge", "Merge", "gate:0, neg, square").output("merge");
        QCOMPARE(sketch.problems(), "");
        const auto run = [&](const std::string& x, const std::string& i) {
            return resultsOf(sketch.graph, withInputs({{"x", x}, {"i", "i64 " + i}}));
        };
        QCOMPARE(run("[[2], [3], [4]]", "[2, 0, 1]"), "[[4], [3], [-4]]");
        QCOMPARE(run("[[3]]", "[2]"), "[[9]]");
        TY_FAILS_WITH(run("[[2], [3]]", "[0, 3]"), "gate: its index is 3, but its ports are 0 to 2");
        TY_FAILS_WITH(run("[[2]]", "[-1]"), "gate: its index is -1");
    }

    void weightsSumARowsPortsAndGetAGradient() {
        Sketch sketch;
        sketch.input("x", "Nx1")
            .input("i", "Nx2", "i64")
            .input("w", "Nx2")
            .add("gate", "Switch", "x, i, w", "ports=3");
        sketch.add("neg", "Neg", "gate:1").add("square", "Mul", "gate:2, gate:2");
        sketch.add("merge", "Merge", "gate:0, neg, square").output("merge").output("merge:1");
        QCOMPARE(sketch.problems(), "");
        const SessionOptions inputs =
            withInputs({{"x", "[[2], [3]]"}, {"i", "i64 [[2, 0], [1, 1]]"}, {"w", "[[10, 1], [1, 2]]"}});
        QCOMPARE(resultsOf(sketch.graph, withGradients(inputs, sketch.graph, "w,x")),
                 "[[42], [-9]] | i64 [2, 1] | [[4, 2], [-3, -3]] | [[41], [-3]]");
        TY_CONTAINS(sketch.add("both", "Add", "neg, square").problems(), "both: it reads two ports of gate");
    }

    void aRowThatAMergeGetsTwiceOrNeverStopsTheRun() {
        Sketch sketch = divided();
        sketch.add("large", "Greater", "first").bind("large", 1, "5").add("other", "Switch", "x, large");
        TY_FAILS_WITH(
            on(Sketch(sketch).add("merge", "Merge", "gate:0, other:1").output("merge"), "[[-1, 0], [3, 0]]"),
            "merge: row 1 reaches none of its inputs");
        TY_FAILS_WITH(
            on(Sketch(sketch).add("merge", "Merge", "gate:1, other:0").output("merge"), "[[-1, 0], [3, 0]]"),
            "merge: row 1 reaches two of its inputs");
    }

    void whatCannotBeDividedOrJoinedIsExplained() {
        TY_CONTAINS(
            Sketch().input("x", "3x2").input("p", "4", "bool").add("gate", "Switch", "x, p").problems(),
            "gate: the predicate is 4, but the data is f32 3×2");
        TY_CONTAINS(divided()
                        .add("wide", "Gemm", "gate:1", "units=5")
                        .add("merge", "Merge", "gate:0, wide")
                        .problems(),
                    "merge: the rows of wide would make f32 N×5, but those of gate make f32 N×2");
        TY_CONTAINS(
            divided().add("turned", "Transpose", "gate:1").add("merge", "Merge", "gate:0, turned").problems(),
            "turned is f32 2×#positive, so its rows cannot be put back");
        TY_CONTAINS(divided().output("gate:1").problems(), "it gets only the rows that gate sends this way");
        TY_CONTAINS(
            Sketch().input("x", "3x2").input("i", "3", "i64").add("gate", "Switch", "x, i").problems(),
            "set Ports");
    }

    void aNodeThatMixesSamplesSaysSo() {
        const std::string mixes = "it: it mixes the rows that gate sends this way";
        TY_CONTAINS(divided().add("it", "Softmax", "gate:1", "axis=0").problems(), mixes);
        TY_CONTAINS(divided().add("it", "ReduceMean", "gate:1").problems(), mixes);
        TY_CONTAINS(
            divided().add("turned", "Transpose", "gate:1").add("it", "MatMul", "gate:1, turned").problems(),
            mixes);
        QCOMPARE(divided()
                     .add("it", "Softmax", "gate:1")
                     .add("flat", "Reshape", "it")
                     .bind("flat", 1, "i64 [-1]")
                     .problems(),
                 "");
        Sketch norm = divided().add("it", "BatchNormalization", "gate:1");
        TY_CONTAINS(norm.problems(),
                    "it: in training it takes its statistics from the rows that gate sends this way");
        QCOMPARE(norm.set("gate", "in_training=true").problems(), "");
    }

    void anImportedIfOnEachSampleRunsInBatches() {
        const Graph graph = importText(
            R"(g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {0, 1, 1, 0}, int64[1] one = {1}, float most = {5}> {
            top = ReduceMax<keepdims=0>(x, one)  high = Greater(top, most)
            y = If(high) <then_branch = a () => (float[N,2] p) { ten = Constant<value_float=10.0>() m = MatMul(x, w) p = Mul(m, ten) },
                          else_branch = b () => (float[N,2] q) { own = Shape(x) q = ConstantOfShape(own) }> })");
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[[1, 9], [2, 3]]"}})), "[[90, 10], [0, 0]]");
    }

    void anObserverSeesEachPortsRowsAsTheSwitchsOwn() {
        struct Keeper : RunObserver {
            void computed(NodeId, std::span<const ObservedValue> results) override {
                for (const ObservedValue& result : results)
                    seen[result.value] = text(result.toTensor());
            }
            std::map<Value, std::string> seen;
        } keeper;
        const Sketch sketch = negating();
        SessionOptions options = withInputs({{"x", "[[1, 2], [-3, 4], [5, 6]]"}});
        options.isUnfused = true;
        Session(sketch.graph, options).inspect(0, nullptr, &keeper);
        QCOMPARE(keeper.seen.at({sketch.id("gate"), 0}), "[[-3, 4]]");
        QCOMPARE(keeper.seen.at({sketch.id("gate"), 1}), "[[1, 2], [5, 6]]");
        QCOMPARE(keeper.seen.at({sketch.id("merge"), 1}), "i64 [1, 0, 1]");
    }

    void releasedDocumentsRunAtAnyBatch() {
        for (const Path& path :
             {examplePath(), Path(TENSORYARD_SOURCE_DIR "/tests/formats/1/experts.tyard")}) {
            Graph graph = loadModel(path, builtinOperators()).graph;
            const Node input = *graph.nodesOf(own::input)[0];
            Session single(graph, {});
            std::vector<double> inputs;
            std::vector<double> expected;
            for (std::size_t sample = 0; sample < single.feed().samples.size(); ++sample) {
                single.run(sample);
                std::ranges::copy(valuesOf(single.feed().samples[sample].at(input.id)),
                                  std::back_inserter(inputs));
                std::ranges::copy(valuesOf(single.output(0)), std::back_inserter(expected));
            }
            Extents extents = single.feed().samples[0].at(input.id).extents();
            extents[0] = std::ssize(single.feed().samples);
            graph.update(input.id, [&](Node& node) { node.attributes = {{"shape", toShape(extents)}}; });
            SessionOptions options;
            options.inputs.tensors[input.name] = Tensor::fromValues(ElementType::F32, extents, inputs);
            Session batched(graph, options);
            RunTrace trace;
            batched.run(0, &trace);
            const Tensor result = batched.output(0);
            QCOMPARE_LT(
                relativeError(result, Tensor::fromValues(ElementType::F32, result.extents(), expected)),
                1e-5);
            QVERIFY(std::ranges::all_of(trace.branches,
                                        [&](const Branch& branch) { return branch.count < extents[0]; }));
        }
    }
};

TY_SUITE("rows", RowsTest);

} // namespace ty::test

#include "rows_test.moc"
