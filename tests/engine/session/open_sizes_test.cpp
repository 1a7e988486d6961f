#include "engine/core/size_expression.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <algorithm>

namespace ty::test {

class OpenSizesTest : public QObject {
    Q_OBJECT

    static Graph decoder(const std::string& maskLength) {
        Sketch sketch;
        sketch.input("past", "1 x past_length").input("tokens", "1 x length").input("mask", "1x1");
        setInputShape(sketch.graph, sketch.id("mask"), {1, Dim::named(maskLength)});
        return sketch.add("all", "Concat", "past, tokens", "axis=1")
            .add("y", "Mul", "all, mask")
            .output("y")
            .graph;
    }

    static std::int64_t lengthFrom(const Graph& graph, const InputChoices& choices) {
        return runOnce(graph, {.inputs = choices})[0].extents()[1];
    }

private slots:
    void sizesWithoutANameNeedNotBeEqual() {
        const Graph graph = importText(R"(g (float["?","?"] x) => (float["?","?"] y) { y = Relu(x) })");
        QCOMPARE(resultsOf(graph, withInputs({{"x", "[[1.0, 2], [3, 4], [5, 6]]"}})),
                 "[[1, 2], [3, 4], [5, 6]]");
    }

    void expressionsAreWorkedOut() {
        for (const auto& [text, size] :
             {std::pair{"T + 1", 8}, {"2*T", 14}, {"(T - 1)//2 + T", 10}, {"floor(T/2)", 3}})
            QCOMPARE(substituted(Dim::named(text), "T", 7).size(), size);
        QCOMPARE(substituted(Dim::named("T2 + T"), "T", 7).symbol(), "T2 + 7");
        QCOMPARE(substituted(Dim::named("T - 9"), "T", 7).symbol(), "7 - 9");
        QVERIFY(symbolsInExpression(Dim::named("batch size")).empty());
    }

    void aMaskIsAsLongAsItsNameSays() {
        const Graph graph = decoder("past_length + length");
        QCOMPARE(lengthFrom(graph, {}), 128);
        QCOMPARE(lengthFrom(graph, {.dims = {{"past_length", 3}, {"length", 2}}}), 5);
        QCOMPARE(lengthFrom(graph, {.tensors = {{"past", literal("[[1.0, 2]]")}}}), 130);
        QCOMPARE(
            lengthFrom(graph, {.dims = {{"past_length", 3}, {"length", 2}, {"past_length + length", 5}}}), 5);
    }

    void aLooselyNamedMaskStillRuns() {
        const Graph graph = decoder("past_length + 1");
        QCOMPARE(lengthFrom(graph, {}), 1);
        const Tensor three = literal("[[1.0, 2, 3]]");
        QCOMPARE(lengthFrom(graph, {.tensors = {{"past", literal("[[1.0]]")},
                                                {"tokens", literal("[[1.0, 2]]")},
                                                {"mask", three}}}),
                 3);
    }

    void aCustomarySizeThatFailsNamesTheOption() {
        const Graph added =
            importText("g (float[1,T] x) => (float[1,T] y) <float[3] b = {1,2,3}> { y = Add(x, b) }");
        TY_FAILS_WITH(runOnce(added), "--dim T=128");
        const Graph looked =
            importText(R"(g (int64[1,T] position_ids) => (float[1,T] y) <float[3] table = {1,2,3}> {
            y = Gather(table, position_ids) })");
        TY_FAILS_WITH(runOnce(looked), "--dim T=128");
        const Graph broken =
            importText("g (float[N,2] x) => (float[N,2] y) <float[3] b = {1,2,3}> { y = Add(x, b) }");
        QVERIFY(errorOf([&] { runOnce(broken); }).find("--dim") == std::string::npos);
    }

    void seededIdsFitTheirTable() {
        const Graph graph =
            importText(R"(g (int32[1,200] ids) => (float[200,1] y) <float[3] table = {1,2,3}> {
            wide = Cast<to=7>(ids)  turned = Transpose(wide)  y = Gather(table, turned) })");
        const std::vector<double> values = valuesOf(runOnce(graph)[0]);
        QCOMPARE(std::set(values.begin(), values.end()), (std::set{1.0, 2.0, 3.0}));
    }
};

TY_SUITE("open_sizes", OpenSizesTest);

} // namespace ty::test

#include "open_sizes_test.moc"
