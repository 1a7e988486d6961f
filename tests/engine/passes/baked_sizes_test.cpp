#include "engine/analysis/reanalysis.h"
#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "engine/passes/resize/baked_sizes.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class BakedSizesTest : public QObject {
    Q_OBJECT

    /// Gives x this shape, and returns the list. Reusing the editor's analyses must give the same result.
    static std::string resize(Sketch& sketch, const std::string& shape) {
        const Registry& registry = builtinOperators();
        const Graph before = sketch.graph;
        sketch.graph.update(sketch.id("x"),
                            [&](Node& node) { node.attributes["shape"] = parseShape(shape); });
        Graph edited = sketch.graph;
        Analysis analysis = analyze(before, registry);
        FormerFacts former(analysis);
        reanalyze(edited, registry, changesBetween(before, edited), analysis, {}, &former);

        const auto listOf = [&](const std::vector<BakedSize>& found) {
            return join(found, "\n", [&](const BakedSize& baked) { return describe(sketch.graph, baked); });
        };
        const std::string list = listOf(followInputSizes(before, sketch.graph, registry));
        if (listOf(followInputSizes(before, edited, registry, former)) != list || edited != sketch.graph)
            throw std::logic_error("reusing the analyses changed the result");
        return list;
    }

    static Sketch& reshape(Sketch& sketch, const std::string& name, const std::string& source,
                           const std::string& target) {
        return sketch.add(name, "Reshape", source).bind(name, 1, std::format("i64 [{}]", target));
    }

private slots:
    void aTargetFollowsItsAxes_data() {
        QTest::addColumn<QString>("result");
        // The old shape, the target and the new shape. No result means that it is flagged.
        QTest::newRow("1x8x2x2 | 1, 32 | 4x8x2x2") << "4, 32";
        QTest::newRow("1x8x2x2 | 1, -1 | 4x8x2x2") << "4, -1";
        QTest::newRow("1x8x1x1 | 1, 8 | 4x8x1x1") << "4, 8";
        QTest::newRow("1x8 | 1, 8, 1, 1 | 4x8") << "4, 8, 1, 1";
        QTest::newRow("1x8x2x2 | 1, 8, 4 | 1x8x3x5") << "1, 8, 15";
        QTest::newRow("1x5x12 | 1, 5, 3, 4 | 2x7x12") << "2, 7, 3, 4";
        QTest::newRow("2x4x6 | 2, 8, 3 | 5x4x6") << "5, 8, 3";
        QTest::newRow("1x5x12 | 5, 12 | 3x5x12") << "15, 12";
        QTest::newRow("Nx8x2x2 | -1, 32 | Nx8x4x4") << "-1, 128";
        QTest::newRow("1x8x2x2 | 1, -1 | Nx8x2x2") << "0, -1";
        QTest::newRow("2x5x4 | 10, 4 | Nx5x4") << "-1, 4";
        QTest::newRow("1x16x8 | 1, 4, 4, 8 | 1x36x8") << "";
        QTest::newRow("1x8 | 1, 1, 8 | 4x8") << "";
        QTest::newRow("5x1x8 | 5, 8 | 5x4x8") << "";
    }

    void aTargetFollowsItsAxes() {
        QFETCH(const QString, result);
        const Texts row = split(QTest::currentDataTag(), '|');
        Sketch sketch;
        reshape(sketch.input("x", row[0]), "view", "x", row[1]);
        const std::string list = resize(sketch, row[2]);
        const std::string target = result.isEmpty() ? row[1] : result.toStdString();
        TY_CONTAINS(list, std::format("view: its target [{}] {}", row[1],
                                      result.isEmpty() ? "was made for" : "is now"));
        QCOMPARE(text(*sketch.graph.boundTensor(*sketch.graph.findNode("view"), 1)),
                 std::format("i64 [{}]", target));
    }

    void aMergedBatchComesApartAgain() {
        Sketch sketch;
        reshape(sketch.input("x", "1x5x12"), "rows", "x", "5, 12").add("dense", "Gemm", "rows", "units=6");
        reshape(sketch, "back", "dense", "1, 5, 6");
        QCOMPARE(resize(sketch, "3x5x12"), "rows: its target [5, 12] is now [15, 12]\n"
                                           "back: its target [1, 5, 6] is now [3, 5, 6]");
    }

    void aClassTokenIsRepeatedForTheNewBatch() {
        Sketch sketch{importText("g (float[2,1,2] x) => (float[2,2,2] y) <float[1,1,2] token = {5, 6}, "
                                 "int64[3] s = {2, 1, 1}> { [tokens] t = Expand(token, s) \n"
                                 "y = Concat <axis = 1> (t, x) }")};
        QCOMPARE(resize(sketch, "1x2x2"), "tokens: its target [2, 1, 2] is now [1, 1, 2]");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"x", "[[[1, 2], [3, 4]]]"}})),
                 "[[[5, 6], [1, 2], [3, 4]]]");
    }

    void aFirstStateIsRepeatedOnlyIfEachSampleHasTheSame() {
        const auto withState = [](const std::string& values) {
            return Sketch{importText(
                "g (float[1,2,1] x) => (float[1,1,2,1] y) <float[1,1,1] w = {1}, float[2,2,1] all = {" +
                values +
                "}, int64[1] from = {1}, int64[1] to = {2}> { [pick] h = Slice(all, from, to) \n"
                "[rnn] y = RNN <hidden_size = 1, activations = [\"Relu\"]> (x, w, w, , , h) }")};
        };
        Sketch same = withState("7, 7, 10, 10");
        QCOMPARE(resize(same, "1x3x1"), "pick: its constant of 2×2×1 is now repeated to 2×3×1");
        QCOMPARE(resultsOf(same.graph, withInputs({{"x", "[[[1], [2], [3]]]"}})), "[[[[11], [12], [13]]]]");
        Sketch different = withState("7, 7, 10, 20");
        TY_CONTAINS(resize(different, "1x3x1"), "was made for 1×2×1, which is now 1×3×1");
    }

    void aResizeFollowsOnlyWhereItEnlargesAWholeNumberOfTimes() {
        Sketch sketch{importText(
            "g (float[1,2,4,4] x) => (float[1,2,8,8] a, float[1,2,3,3] b) <int64[4] s = {1, 2, 8, 8}, "
            "int64[2] t = {3, 3}> {"
            "[up] a = Resize(x, , , s) \n [down] b = Resize <axes = [2, -1]> (x, , , t) }")};
        QCOMPARE(resize(sketch, "5x2x6x4"),
                 "up: its target [1, 2, 8, 8] is now [5, 2, 12, 8]\n"
                 "down: its target [3, 3] was made for 1×2×4×4, which is now 5×2×6×4; check it");
    }

    void whatIsNotBakedIsNotListed() {
        Sketch sketch;
        reshape(sketch.input("x", "1x8x2"), "view", "x", "0, -1");
        const Graph::Weights weights = sketch.graph.weights();
        QCOMPARE(resize(sketch, "4x8x3"), "");
        QVERIFY(sketch.graph.weights() == weights);
    }

    void aSharedConstantStaysForItsOtherReaders() {
        Sketch sketch{
            importText("g (float[1,4] x, float[4] z) => (float[1,4] a, float[1,4] b, float[1,2,2] c) {"
                       "t = Constant <value = int64[2] {1, 4}> () \n [one] a = Reshape(x, t) \n [two] b = "
                       "Reshape(z, t) \n"
                       "[own] u = Constant <value = int64[3] {1, 2, 2}> () \n [three] c = Reshape(x, u) }")};
        resize(sketch, "3x4");
        QCOMPARE(sketch.typeOf("one") + ", " + sketch.typeOf("two") + ", " + sketch.typeOf("three"),
                 "f32 3×4, f32 1×4, f32 3×2×2");
        QCOMPARE(formatAttribute(sketch.graph.findNode("own")->attributes.at("value")), "i64 [3, 2, 2]");
    }

    void weightsAndWindowsAreFlaggedAndWhatFollowsIsStillListed() {
        Sketch sketch{importText("g (float[1,2,3] x) => (float[1,6] y, float[1,2,1] m) <float[1,1,3] "
                                 "positions = {1, 2, 3}, int64[2] t = {1, 6}> {"
                                 "[embed] e = Add(x, positions) \n [flat] y = Reshape(e, t) \n"
                                 "[pool] m = AveragePool <kernel_shape = [3]> (x) }")};
        QCOMPARE(resize(sketch, "1x2x5"),
                 "embed: positions of 1×1×3 was made for 1×2×3, which is now 1×2×5; replace it\n"
                 "flat: its target [1, 6] is now [1, 10]\n"
                 "pool: its kernel_shape [3] may have been made for 1×2×3, which is now 1×2×5; check it");
    }
};

TY_SUITE("baked_sizes", BakedSizesTest);

} // namespace ty::test

#include "baked_sizes_test.moc"
