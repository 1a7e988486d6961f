#include "engine/edit/parameters.h"
#include "engine/ops/builtin.h"
#include "engine/prune/cutter.h"
#include "tests/support/suite.h"
#include "tests/support/transformers.h"

namespace ty::test {
namespace {

/// Values of this shape for the input x, of which only the first `live` along axis 1 are not zero.
SampleRuns seededRuns(const Extents& extents, std::int64_t live) {
    return {400, [=](std::size_t run) {
                const auto valueAt = [&, stride = rowMajorStrides(extents)[1]](std::int64_t at) {
                    return at / stride % extents[1] < live ? uniformAt(run, at) - 0.5 : 0;
                };
                return SampleRun{{{"x", Tensor::generate(ElementType::F32, extents, valueAt)}}};
            }};
}

/// On an input that the cutter has not seen.
double errorOfCut(const Graph& graph, const Cut& cut, const SampleRuns& runs, bool usesData) {
    Cutter cutter(graph, builtinOperators());
    if (usesData)
        cutter.measure(std::array{cut}, runs, {}, 100);
    Graph changed = cutter.with(std::array{cut});
    if (!fitParameters(changed, builtinOperators()).empty())
        return std::numeric_limits<double>::infinity();
    const SessionOptions options{.inputs = {.tensors = runs.at(runs.size()).inputs}};
    return relativeError(runOnce(changed, options)[0], runOnce(graph, options)[0]);
}

std::string offersOf(const Graph& graph, CutKind kind) {
    return join(Cutter(graph, builtinOperators()).offers({kind}), "; ", &Cut::describe);
}

} // namespace

class CutsTest : public QObject {
    Q_OBJECT

private slots:
    void theNextLayerMakesUpForChannelsThatOthersPredict() {
        for (const auto& [op, settings] :
             {std::pair("Conv", "filters=4"), std::pair("Conv", "filters=4; group=2"),
              std::pair("ConvTranspose", "filters=4")}) {
            Sketch sketch;
            sketch.input("x", "1x8x6x6").add("wide", "Conv", "x", "filters=16; kernel_shape=1,1");
            sketch.add("last", op, "wide", settings).output("last");
            const SampleRuns runs = seededRuns({1, 8, 6, 6}, 3);
            const Cut cut{CutKind::Channels, "wide", 8};
            QCOMPARE_LT(errorOfCut(sketch.graph, cut, runs, true), 0.02);
            QCOMPARE_GT(errorOfCut(sketch.graph, cut, runs, false), 0.2);
        }
    }

    void factorsFollowTheDirectionsOfTheData() {
        for (const auto& [op, settings] : {std::pair("Conv", "filters=16; strides=2,2"),
                                           std::pair("Gemm", "units=16"), std::pair("MatMul", "units=16")}) {
            const bool isPicture = op == std::string("Conv");
            const Extents extents = isPicture ? Extents{1, 16, 1, 1} : Extents{1, 16};
            Sketch sketch;
            sketch.input("x", toString(extents)).add("layer", op, "x", settings).output("layer");
            Random random(1);
            disturbVectors(sketch.graph, random);
            const Cut cut{CutKind::LowRank, "layer", 4};
            QCOMPARE_LT(errorOfCut(sketch.graph, cut, seededRuns(extents, 3), true), 0.02);
            QCOMPARE_GT(errorOfCut(sketch.graph, cut, seededRuns(extents, 3), false), 0.2);
            TY_FAILS_WITH(errorOfCut(sketch.graph, {CutKind::LowRank, "layer", 15}, {}, false),
                          "only up to rank");
        }
    }

    void aBypassedBlockPassesItsInputOn() {
        Sketch sketch;
        sketch.input("x", "1x2").add("layer", "Gemm", "x", "units=2").add("sum", "Add", "layer, x");
        sketch.add("bent", "Tanh", "sum").add("other", "Add", "sum, bent").output("sum").output("other");
        QCOMPARE(offersOf(sketch.graph, CutKind::Block), "the block that ends at sum is bypassed");
        const Cutter cutter(sketch.graph, builtinOperators());
        const Graph bypassed = cutter.with(std::array{Cut{CutKind::Block, "layer"}});
        QCOMPARE(text(runOnce(bypassed, withInputs({{"x", "[[3, 4]]"}}))[0]), "[[3, 4]]");
        QCOMPARE(offersOf(bypassed, CutKind::Block), "");
        TY_FAILS_WITH(cutter.with(std::array{Cut{CutKind::Block, "other"}}), "in no residual block");
    }

    void aTransformerOffersItsLayersAndHeads() {
        const Graph graph = smallTransformer(TransformerKind::Bert, 3).graph;
        const Cutter cutter(graph, builtinOperators());
        QCOMPARE(cutter.offers({CutKind::Block}).size(), 6);
        const std::vector<Cut> heads = cutter.offers({CutKind::Head});
        const std::vector<Cut> layers = cutter.offers({CutKind::Layer});
        QCOMPARE(heads.size(), 6);
        QCOMPARE(layers.size(), 3);
        const Graph changed = cutter.with(std::array{heads[0], layers[1]});
        QCOMPARE(parameterCount(graph, builtinOperators()) - parameterCount(changed, builtinOperators()),
                 4 * 8 * 4);
        QCOMPARE(Cutter(changed, builtinOperators()).offers({CutKind::Block}).size(), 4);
        QVERIFY(runOnce(changed)[0].type() == runOnce(graph)[0].type());
        TY_FAILS_WITH(cutter.with(std::array{heads[0], heads[1]}), "no channel would be left");
    }

    void aSmallerInputKeepsTheInterface() {
        Sketch sketch;
        sketch.input("x", "1x3x32x16")
            .add("conv", "Conv", "x")
            .add("mean", "GlobalAveragePool", "conv")
            .output("mean");
        QCOMPARE(offersOf(sketch.graph, CutKind::Input), "x is resized to 28 of 32 rows");
        for (const std::int64_t height : {28, 16})
            sketch.graph =
                Cutter(sketch.graph, builtinOperators()).with(std::array{Cut{CutKind::Input, "x", height}});
        QCOMPARE(sketch.typeOf("x"), "f32 1×3×32×16");
        QCOMPARE(sketch.typeOf("conv"), "f32 1×16×16×8");
        QCOMPARE(sketch.graph.nodesOf("Resize").size(), 1);
        sketch.output("conv");
        TY_FAILS_WITH(Cutter(sketch.graph, builtinOperators()).with(std::array{Cut{CutKind::Input, "x", 8}}),
                      "would not keep its shape");
    }

    void twoCountsForOneCouplingAreRefused() {
        Sketch sketch;
        sketch.input("x", "1x4").add("one", "Gemm", "x", "units=8").add("two", "Gemm", "x", "units=8");
        sketch.add("sum", "Add", "one, two").add("last", "Gemm", "sum").output("last");
        const std::array cuts{Cut{CutKind::Channels, "one", 4}, Cut{CutKind::Channels, "two", 6}};
        TY_FAILS_WITH(Cutter(sketch.graph, builtinOperators()).with(cuts), "coupled to those of another cut");
    }
};

TY_SUITE("cuts", CutsTest);

} // namespace ty::test

#include "cuts_test.moc"
