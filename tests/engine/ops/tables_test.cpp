#include "engine/inspect/tensor_digest.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/allocation_count.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class TablesTest : public QObject {
    Q_OBJECT

    static Sketch mixed() {
        return Sketch()
            .input("a", "2")
            .input("b", "scalar", "i8")
            .input("c", "1", "string")
            .add("table", "SequenceConstruct", "a, b, c");
    }

    static SessionOptions mixedInputs() {
        return withInputs({{"a", "[1, 2]"}, {"b", "i8 3"}, {"c", R"(["c"])"}});
    }

private slots:
    void entriesMayDifferAndNest() {
        Sketch sketch = mixed();
        sketch.add("outer", "SequenceConstruct", "table, a")
            .add("inner", "SequenceAt", "outer")
            .add("length", "SequenceLength", "inner")
            .output("outer")
            .output("length");
        QCOMPARE(sketch.typeOf("outer"), "table of 2: (table of 3: f32 2, i8 scalar, string 1), f32 2");
        QCOMPARE(resultsOf(sketch.graph, mixedInputs()), R"((([1, 2]; i8 3; ["c"]); [1, 2]) | i64 3)");
    }

    void negativePositionsCountFromTheEnd() {
        const auto selected = [](int position) {
            return resultsOf(mixed()
                                 .add("it", "SequenceAt", "table")
                                 .bind("it", 1, std::format("i64 {}", position))
                                 .output("it")
                                 .graph,
                             mixedInputs());
        };
        QCOMPARE(selected(1), "i8 3");
        QCOMPARE(selected(-1), R"(["c"])");
        QCOMPARE(selected(-3), "[1, 2]");
        TY_FAILS_WITH(selected(3), "it: there is no position 3 in a table of 3");
        TY_FAILS_WITH(selected(-4), "there is no position -4");
    }

    void aRunMayChooseThePosition() {
        Sketch sketch = mixed();
        sketch.input("at", "scalar", "i32").add("it", "SequenceAt", "table, at").output("it");
        SessionOptions options = mixedInputs();
        options.inputs.tensors["at"] = literal("i32 -2");
        QCOMPARE(resultsOf(sketch.graph, options), "i8 3");

        // Among entries of one type, that needs no cut.
        sketch.add("minus", "Neg", "a").wire("table", 1, "minus").wire("table", 2, "a");
        QVERIFY(Session(sketch.graph, options).program()->sections().size() == 1);
        QCOMPARE(resultsOf(sketch.graph, withGradients(options, sketch.graph, "a")), "[-1, -2] | [-1, -1]");
    }

    void sumAndConcatTakeATableOrWires() {
        Sketch sketch;
        sketch.input("a", "1x2").input("b", "2x2").add("table", "SequenceConstruct", "a, b, b");
        for (const std::string op : {"Sum", "Concat"}) {
            const std::string attributes = op == "Concat" ? "axis=-2" : "";
            sketch.add(op + "1", op, "table", attributes)
                .add(op + "2", op, "a, b, b", attributes)
                .output(op + "1")
                .output(op + "2");
        }
        const std::string sum = "[[3, 6], [7, 10]] | ";
        const std::string joined = "[[1, 2], [1, 2], [3, 4], [1, 2], [3, 4]]";
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"a", "[[1, 2]]"}, {"b", "[[1, 2], [3, 4]]"}})),
                 sum + sum + joined + " | " + joined);
        Session session(sketch.graph, {{BackendKind::Reference}});
        const std::int64_t before = allocationCount();
        session.run();
        QCOMPARE(allocationCount() - before, 0);
    }

    void branchesMayGiveTablesOfDifferentLengths() {
        Sketch sketch = mixed();
        sketch.input("p", "scalar", "bool")
            .add("gate", "Switch", "table, p")
            .add("shorter", "SequenceErase", "gate:1");
        sketch.add("merge", "Merge", "gate:0, shorter")
            .add("last", "SequenceAt", "merge")
            .bind("last", 1, "i64 -1")
            .output("last");
        SessionOptions options = mixedInputs();
        for (const auto& [predicate, last] : {std::pair{"true", "i8 3"}, {"false", R"(["c"])"}}) {
            options.inputs.tensors["p"] = literal(predicate);
            QCOMPARE(resultsOf(sketch.graph, options), last);
        }
    }

    void mistakesAreNamedWhileEditing() {
        TY_CONTAINS(mixed().add("it", "Relu", "table").problems(), "ReLU is not defined for a table");
        TY_CONTAINS(mixed().add("it", "SequenceAt", "a").problems(),
                    "Select from table takes a table, not f32 2");
        TY_CONTAINS(mixed().add("it", "Sum", "table").problems(), "entry 1 is i8, but entry 0 is f32");
        TY_CONTAINS(mixed().add("it", "Concat", "a, table").problems(), "input 1 is a table");
    }

    void theyAreSequencesInOnnxFiles() {
        const Graph graph = importText("main (seq(float[?]) s, float[1] x) => (seq(float[?]) longer) { "
                                       "longer = SequenceInsert (s, x) }");
        const Tensor given = Tensor::tableOf({literal("[1, 2]"), literal("[3]")});
        const Scratch scratch;
        saveTensor(scratch / "s.pb", given, "s");
        SessionOptions options = withInputs({{"x", "[4]"}});
        options.inputs.tensors["s"] = loadTensor(scratch / "s.pb", ElementType::Table);
        QCOMPARE(resultsOf(reopened(graph), options), "([1, 2]; [3]; [4])");
        QCOMPARE(runOnce(graph)[0].size(), 4); // Three seeded entries, and x.

        saveTensor(scratch / "t.pb", literal("[1]"), "t");
        TY_FAILS_WITH(loadTensor(scratch / "t.pb", ElementType::Table), "it is not an ONNX sequence");
        TY_FAILS_WITH(runOnce(graph, withInputs({{"s", "[1]"}})), "s: expected a table, got f32 1");
        TY_FAILS_WITH(saveTensor(scratch / "s.npy", given, "s"), "use the pb format");
    }

    void aDigestShowsOneEntryAtATime() {
        const Tensor table =
            Tensor::tableOf({literal("[1]"), Tensor::tableOf({literal("2"), literal(R"("c")")})});
        const TensorDigest digest = digestOf(table, {.leaf = 2});
        QCOMPARE(std::format("{} of {}: {}", digest.leafPath, digest.leafCount, text(digest.page)),
                 R"([1][1] of 3: [["c"]])");
        QCOMPARE(digestOf(Tensor::tableOf({})).statistics.count, 0);
    }
};

TY_SUITE("tables", TablesTest);

} // namespace ty::test

#include "tables_test.moc"
