#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "tests/support/random_low_precision.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <algorithm>

namespace ty::test {

class LowPrecisionLayersTest : public QObject {
    Q_OBJECT

    static std::string listOf(const std::string& type, const std::string& shape, const std::string& name,
                              int count, int value) {
        return std::format("{}[{}] {} = {{{}}}", type, shape, name,
                           join(Texts(count, std::to_string(value)), ","));
    }

    static Tensor bytesOf(const Extents& extents, double value) {
        return Tensor::generate(ElementType::U8, extents, [=](std::int64_t) { return value; });
    }

    static bool holdsOnly(const Tensor& tensor, double value) {
        return std::ranges::all_of(tensor.values<float>(), [=](float one) { return one == value; });
    }

    /// Small whole numbers are exact in every type, so any difference is a fault. Returns how many layers
    /// ran on a kernel of that type.
    static int compare(LayerSpelling spelling, const std::string& element,
                       Precision precision = Precision::F32) {
        int fast = 0;
        for (int seed = 0; seed < std::max(60, qEnvironmentVariableIntValue("RANDOM_GRAPHS")); ++seed) {
            const auto [graph, inputs] = randomLowPrecisionLayers(seed, spelling);
            const std::vector<Tensor> expected = runOnce(graph, {{BackendKind::Reference}, {inputs}});
            Session session(graph, {{.threads = 1 + seed % 2, .precision = precision}, {inputs}});
            session.run();
            session.run(); // Now the scratchpad holds what the other layers left in it.
            for (std::size_t index = 0; index < expected.size(); ++index) {
                if (relativeError(session.output(index), expected[index]) > 0) {
                    qWarning("seed %d, output %zu\n%s", seed, index,
                             dump(graph, analyze(graph, builtinOperators())).c_str());
                    return -1;
                }
            }
            fast += std::ranges::count_if(session.steps(), [&](const StepInfo& step) {
                return step.flops > 0 && step.element == element && !step.isPortable() &&
                       (step.kind == "convolution" || step.kind == "matmul");
            });
        }
        return fast;
    }

private slots:
    void paddingInDepthKeepsEveryTap() {
        const Graph graph = importText(std::format(
            R"(g (uint8[1,1,1,2,3] x) => (float[1,16,2,2,2] y) <float s = {{1}}, {}> {{
            d = DequantizeLinear(x, s)  k = DequantizeLinear(w, s)  y = Conv<pads=[1,0,0,1,0,0]>(d, k) }})",
            listOf("int8", "16,1,2,1,2", "w", 64, 1)));
        QVERIFY(holdsOnly(runOnce(graph, {.inputs = {{{"x", bytesOf({1, 1, 1, 2, 3}, 1)}}}})[0], 2));
    }

    void theZeroPointCountsForEveryFilterOfAGroup() {
        const Graph graph = importText(std::format(
            R"(g (uint8[1,2,1] x) => (float[1,66,1] y) <float s = {{1}}, uint8 z = {{100}}, {}> {{
            d = DequantizeLinear(x, s, z)  k = DequantizeLinear(w, s)  y = Conv<group=2, pads=[1,1]>(d, k) }})",
            listOf("int8", "66,1,3", "w", 198, 1)));
        QVERIFY(holdsOnly(runOnce(graph, {.inputs = {{{"x", bytesOf({1, 2, 1}, 101)}}}})[0], 1));
    }

    void paddingPastTheKernelReadsNoStaleMemory() {
        const Graph graph = importText(std::format(
            R"(g (uint8[2,1,1,15] a, uint8[1,1,5,8] b) => (float[2,48,6,18] y, float[1,8,8,11] v)
            <float s = {{1}}, uint8 z = {{100}}, {}, {}> {{
            da = DequantizeLinear(a, s, z)  ka = DequantizeLinear(wa, s)  y = Conv<pads=[2,1,3,2]>(da, ka)
            db = DequantizeLinear(b, s, z)  kb = DequantizeLinear(wb, s)  v = Conv<pads=[1,2,3,2]>(db, kb) }})",
            listOf("int8", "48,1,1,1", "wa", 48, 1), listOf("int8", "8,1,2,2", "wb", 32, 1)));
        for (const Tensor& result :
             runOnce(graph,
                     {.inputs = {{{"a", bytesOf({2, 1, 1, 15}, 100)}, {"b", bytesOf({1, 1, 5, 8}, 100)}}}}))
            QVERIFY(holdsOnly(result, 0));
    }

    /// They are wrong only on some CPUs, so every CPU checks that they never reach a kernel of bytes.
    void shapesWithKnownFaultsStayInF32() {
        for (const auto& [shape, settings] :
             {std::pair{"1x1x1x4x4", "kernel_shape=2,1,2; pads=1,0,0,1,0,0; strides=1,1,1"},
              {"1x1x9x9", "filters=66"},
              {"1x4x5x8", "kernel_shape=2,2; pads=1,2,3,2"}}) {
            Sketch sketch;
            sketch.input("x", shape)
                .add("conv", "Conv", "x", std::string("auto_pad=NOTSET; ") + settings)
                .output("conv");
            const Session session(sketch.graph, {{.precision = Precision::Int8}});
            QCOMPARE(std::ranges::count(session.steps(), "u8", &StepInfo::element), 0);
        }
    }

    void quantisedLayersOfAnyShapeAreExact() { QVERIFY(compare(LayerSpelling::Dequantised, "u8") > 30); }
    void integerLayersOfAnyShapeAreExact() { QVERIFY(compare(LayerSpelling::Integer, "u8") > 30); }
    void f16LayersOfAnyShapeAreExact() { QVERIFY(compare(LayerSpelling::F16, "f32") > 100); }
    void bf16LayersOfAnyShapeAreExact() { QVERIFY(compare(LayerSpelling::Bf16, "f32") > 100); }
    void layersLoweredToBf16AreExact() { QVERIFY(compare(LayerSpelling::F32, "bf16", Precision::Bf16) >= 0); }
};

TY_SUITE("low_precision_layers", LowPrecisionLayersTest);

} // namespace ty::test

#include "low_precision_layers_test.moc"
