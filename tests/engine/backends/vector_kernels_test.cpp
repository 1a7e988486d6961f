#include "engine/backends/cpu/device.h"
#include "engine/profile/roofline.h"
#include "tests/support/kernel_checks.h"
#include "tests/support/random_layers.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>
#include <numbers>

namespace ty::test {

class VectorKernelsTest : public QObject {
    Q_OBJECT

    static Texts kindsOfSteps(const Graph& graph, std::string_view without) {
        SessionOptions options;
        options.settings.optimisations.switchOff(without);
        Session session(graph, options);
        session.run();
        Texts kinds;
        std::ranges::transform(session.steps(), std::back_inserter(kinds), &StepInfo::kind);
        return kinds;
    }

private slots:
    void initTestCase() {
        if (!hasVectorKernels())
            TY_SKIP("this CPU has no AVX2");
    }

    void convolutionsAgreeWithTheReference() {
        compareKernels(randomConvolutions, 130,
                       {"patches", "winograd_2x2", "winograd_4x4", "product", "depthwise", "expand_depthwise",
                        "channel_means", "group_norm", "resampling"});
    }

    void windowsAgreeWithTheReference() {
        compareKernels(randomWindows, 200, {"direct", "direct_depthwise", "pool"});
    }

    void linesAgreeWithTheReference() {
        compareKernels(randomLines, 40,
                       {"winograd_line_3", "winograd_line_5", "winograd_line_7", "winograd_line_11"});
    }
    void blocksAgreeWithTheReference() {
        compareKernels(randomBlocks, 60, {"grouped", "expand_grouped", "batch_norm"});
    }
    void invertedResidualsAgreeWithTheReference() {
        compareKernels(randomInvertedResidual, 16, {"depthwise_project", "expand_depthwise_project"});
    }
    void feedForwardLayersAgreeWithTheReference() { compareKernels(randomFeedForward, 12, {"product_pair"}); }

    void reductionsAgreeWithTheReference() {
        compareKernels(randomReductions, 120, {"row_sums", "column_sums", "row_extremes", "column_extremes"});
    }

    void longSumsKeepTheirDigitsWithoutTheNativeKernels() {
        for (const char* op : {"ReduceMean", "GlobalAveragePool"}) {
            Sketch sketch;
            sketch.input("x", "1x1x700x700").add("mean", op, "x").output("mean");
            SessionOptions options;
            options.inputs.tensors["x"] =
                Tensor::generate(ElementType::F32, {1, 1, 700, 700}, [](std::int64_t) { return 0.7; });
            options.settings.optimisations.switchOff("kernels");
            QCOMPARE_LE(std::abs(runOnce(sketch.graph, options)[0].at(0) - 0.7), 1e-6);
        }
    }

    void theRooflineCountsOnlyWhatALineMultiplies() {
        QCOMPARE(executedFractionOf({.impl = "own:winograd_line_3:avx2"}), 6.0 / 12);
        QCOMPARE(executedFractionOf({.impl = "own:winograd_line_11:avx2"}), 21.0 / 44);
    }

    void aDenseBlockCopiesNothing() {
        Sketch sketch;
        sketch.input("x", "1x8x6x6")
            .add("a", "Conv", "x", "filters=16")
            .add("first", "Concat", "a", "axis=1")
            .add("b", "Conv", "first", "filters=32; kernel_shape=1,1")
            .add("second", "Concat", "a, b", "axis=1")
            .add("c", "Conv", "second", "filters=32; kernel_shape=1,1")
            .add("all", "Concat", "a, b, c", "axis=1")
            .output("all");
        QCOMPARE(std::ranges::count(kindsOfSteps(sketch.graph, {}), "concat"), 0);
        QCOMPARE(std::ranges::count(kindsOfSteps(sketch.graph, "in-place"), "concat"), 2);
    }

    void projectionsOfOneValueShareAStep() {
        const Graph graph = importText(R"(g (float[1,5,2] x) => (float[5,2] q, float[5,2] k)
            <float[2,2] a = {1, 2, 3, 4}, float[2,2] b = {5, 6, 7, 8}, int64[2] rows = {5, 2}> {
                p = MatMul(x, a)
                q = Reshape(p, rows)
                r = MatMul(x, b)
                k = Reshape(r, rows)
            })");
        QCOMPARE(std::ranges::count(kindsOfSteps(graph, {}), "matmul"), 1);
        QCOMPARE(std::ranges::count(kindsOfSteps(graph, "merging"), "matmul"), 2);
    }

    void aMaskedMeanIsOnePass() {
        Sketch sketch;
        sketch.input("x", "2x9x20")
            .input("mask", "2x9x1")
            .add("kept", "Mul", "x, mask")
            .add("mean", "ReduceMean", "kept");
        sketch.bind("mean", 1, "i64 [1]").output("mean");
        QCOMPARE(join(kindsOfSteps(sketch.graph, {}), " "), "input input reduction");
    }

    void logarithmsKeepTheirDigitsAndTheirEdges() {
        std::vector<double> values{0, -1, INFINITY, NAN, 1};
        for (int power = -596; power <= 508; ++power)
            values.insert(values.end(), {std::exp2(power / 4.0), 1 + power / 8192.0});
        const Tensor x = Tensor::fromValues(ElementType::F32, {std::ssize(values)}, values);
        Sketch sketch;
        sketch.input("x", std::to_string(values.size())).add("y", "Log", "x").output("y");
        const Tensor actual = runOnce(sketch.graph, {.inputs = {{{"x", x}}}})[0];
        QCOMPARE(actual.at(0), -INFINITY);
        QCOMPARE(actual.at(2), INFINITY);
        QVERIFY(std::isnan(actual.at(1)) && std::isnan(actual.at(3)));
        for (std::int64_t at = 4; at < actual.size(); ++at)
            QCOMPARE_LE(std::abs(actual.at(at) - std::log(x.at(at))), 3e-7 * std::abs(std::log(x.at(at))));
    }

    void productsAgreeWithTheReference() {
        compareKernels(randomProducts, 60, {"batched_product", "softmax", "row_sums", "column_sums"});
    }

    void openSizesNeedNoGeneratedCode() {
        Sketch sketch;
        sketch.input("x", "1x3xT")
            .add("pool", "MaxPool", "x", "kernel_shape=2; strides=2")
            .add("narrow", "Conv", "pool", "filters=5; kernel_shape=3; strides=1; dilations=2")
            .add("up", "ConvTranspose", "narrow", "filters=2; kernel_shape=4; strides=2")
            .add("turned", "Transpose", "up", "perm=0,2,1")
            .add("scores", "MatMul", "turned, up")
            .add("shares", "Softmax", "scores", "axis=-1")
            .add("mean", "ReduceMean", "shares")
            .output("shares")
            .output("mean");
        for (const std::int64_t length : {14, 151}) {
            const Tensor signal = Tensor::generate(ElementType::F32, {1, 3, length},
                                                   [](std::int64_t at) { return std::sin(at); });
            SessionOptions options{
                .inputs = {{{"x", signal}}}, .keepsSizesOpen = true, .sharedBackend = cpu::makeBackend()};
            const std::vector<Tensor> actual = runOnce(sketch.graph, options);
            QCOMPARE(options.sharedBackend->primitivesCreated(), 0);
            const std::vector<Tensor> expected =
                runOnce(sketch.graph, {{BackendKind::Reference}, options.inputs});
            for (std::size_t index = 0; index < expected.size(); ++index)
                QCOMPARE_LE(relativeError(actual[index], expected[index]), 2e-5);
        }
    }

    void encodersAgreeWithTheReference() {
        compareKernels(randomEncoder, 60, {"product", "attention", "row_norm"});
    }
    void recurrencesAgreeWithTheReference() { compareKernels(randomRecurrence, 40, {"recurrence"}); }
    void viewsAgreeWithTheReference() { compareKernels(randomViews, 120, {"copy", "elementwise"}); }

    void activationsKeepTheirDigitsAndPassNanOn() {
        std::vector<double> values{0, NAN};
        for (int power = -80; power <= 25; ++power)
            values.insert(values.end(), {std::exp2(power / 4.0), -std::exp2(power / 4.0)});
        SessionOptions options;
        options.inputs.tensors["x"] = Tensor::fromValues(ElementType::F32, {std::ssize(values)}, values);
        const std::vector<std::pair<std::string, std::string>> activations{
            {"Sigmoid", ""},   {"Tanh", ""}, {"Gelu", ""}, {"Gelu", "approximate=tanh"},
            {"HardSwish", ""}, {"Relu", ""}, {"Exp", ""},  {"Sin", ""},
            {"Cos", ""}};
        for (const auto& [op, attributes] : activations) {
            Sketch sketch;
            sketch.input("x", std::to_string(values.size())).add("y", op, "x", attributes).output("y");
            options.settings.backend = BackendKind::OneDnn;
            const Tensor actual = runOnce(sketch.graph, options)[0];
            options.settings.backend = BackendKind::Reference;
            const Tensor expected = runOnce(sketch.graph, options)[0];
            QVERIFY2(std::isnan(actual.at(1)), op.c_str());
            for (std::int64_t at = 2; at < actual.size(); ++at) {
                const double allowed =
                    1e-6 * std::max(std::abs(expected.at(at)), std::min(std::abs(values[at]), 1.0));
                QVERIFY2(std::abs(actual.at(at) - expected.at(at)) <= allowed,
                         std::format("{} of {}", op, values[at]).c_str());
            }
        }
    }

    void sinusoidsKeepTheirDigitsAtAnyAngleAndNearTheirZeros() {
        std::vector<double> values;
        for (int power = 0; power < 4000; ++power) {
            const double angle = std::exp2(power / 100.0) * (power % 2 == 0 ? 1 : -1);
            values.insert(values.end(), {angle, std::round(angle) * std::numbers::pi / 2});
        }
        const Tensor angles = Tensor::fromValues(ElementType::F32, {std::ssize(values)}, values);
        for (const std::string op : {"Sin", "Cos"}) {
            Sketch sketch;
            sketch.input("x", std::to_string(values.size())).add("y", op, "x").output("y");
            const Tensor actual = runOnce(sketch.graph, {.inputs = {{{"x", angles}}}})[0];
            for (std::int64_t at = 0; at < actual.size(); ++at) {
                const double expected = op == "Sin" ? std::sin(angles.at(at)) : std::cos(angles.at(at));
                QVERIFY2(std::abs(actual.at(at) - expected) <= 3e-7 * std::abs(expected),
                         std::format("{} of {}", op, angles.at(at)).c_str());
            }
        }
    }
};

TY_SUITE("vector_kernels", VectorKernelsTest);

} // namespace ty::test

#include "vector_kernels_test.moc"
