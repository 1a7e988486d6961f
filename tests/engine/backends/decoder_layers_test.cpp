#include "engine/core/halves.h"
#include "engine/core/random.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

/// The native kernels against the portable ones. tests/models/check_generation.py checks both against
/// transformers.
class DecoderLayersTest : public QObject {
    Q_OBJECT

    static Tensor drawn(ElementType element, const Extents& extents, double low, double high,
                        Random& random) {
        return Tensor::generate(element, extents, [&](std::int64_t) { return random.uniform(low, high); });
    }

    static std::int64_t oneOf(const Integers& choices, Random& random) {
        return choices[random.integer(0, std::ssize(choices) - 1)];
    }

    static double errorOfKernels(const Graph& graph, const NamedInputs& inputs, const std::string& kind) {
        SessionOptions options{.inputs = {.tensors = inputs}};
        Session fast(graph, options);
        fast.run();
        if (hasVectorKernels() && std::ranges::find(fast.steps(), kind, &StepInfo::kind)->isPortable())
            return 1;
        options.settings.backend = BackendKind::Reference;
        double error = 0;
        for (std::size_t at = 0; const Tensor& expected : runOnce(graph, options))
            error = std::max(error, relativeError(fast.output(at++), expected));
        return error;
    }

    static Sketch blockProduct(std::int64_t rows, std::int64_t depth, std::int64_t accuracy, Random& random) {
        const std::int64_t columns = oneOf({1, 7, 32, 75}, random);
        const std::int64_t bits = oneOf({4, 8}, random);
        const std::int64_t block = oneOf({16, 32, 128}, random);
        const std::int64_t blocks = (depth + block - 1) / block;
        Sketch sketch;
        sketch.input("x", std::format("{}x{}", rows, depth))
            .add("it", "MatMulNBits", "x",
                 std::format("K={}; N={}; bits={}; block_size={}; accuracy_level={}", depth, columns, bits,
                             block, accuracy));
        const auto bind = [&](int port, const Tensor& tensor) {
            sketch.graph.bind({sketch.id("it"), port}, "w", {tensor});
        };
        // Bytes in the narrower ranges are packed in 5 or 6 bits.
        const auto [least, end] =
            std::vector<std::pair<int, int>>{{0, 256}, {0, 32}, {112, 144}, {96, 160}}.at(
                random.integer(0, 3));
        bind(1, drawn(ElementType::U8, {columns, blocks, block * bits / 8}, least, end, random));
        const ElementType scales = random.integer(0, 1) == 0 ? ElementType::F16 : ElementType::F32;
        bind(2, drawn(scales, {columns, blocks}, -1e-4, 1e-4, random).convertedTo(ElementType::F32));
        if (const std::int64_t zeros = random.integer(0, 2); zeros == 1)
            bind(3, drawn(ElementType::U8, {columns, (blocks * bits + 7) / 8}, 0, 256, random));
        else if (zeros == 2)
            bind(3, drawn(ElementType::F32, {columns, blocks}, 0, 15, random));
        if (random.integer(0, 1) == 0)
            bind(5, drawn(ElementType::F32, {columns}, -1, 1, random));
        return sketch;
    }

private slots:
    void weightsThatFitSixteenBitsArePackedInThemExactly() {
        Random random(5);
        for (const ElementType stored : {ElementType::F16, ElementType::BF16, ElementType::F32}) {
            for (const std::int64_t rows : {1, 2, 7, 400}) {
                Sketch sketch;
                sketch.input("x", std::format("{}x800", rows))
                    .add("it", "MatMul", "x")
                    .add("y", "Relu", "it")
                    .output("y");
                sketch.graph.bind({sketch.id("it"), 1}, "w",
                                  {drawn(stored, {800, 85}, -1, 1, random).convertedTo(ElementType::F32)});
                QCOMPARE_LT(errorOfKernels(sketch.graph,
                                           {{"x", drawn(ElementType::F32, {rows, 800}, -1, 1, random)}},
                                           "matmul"),
                            1e-5);
                QCOMPARE(Session(sketch.graph, {}).memory().weightBytes < 800 * 85 * 4,
                         stored != ElementType::F32);
            }
        }
    }

    /// Whole numbers that reach 127 in every group lose nothing when they are rounded to bytes.
    void blockProductsOfAnyShapeAreExact() {
        Random random(1);
        for (int round = 0; round < 150; ++round) {
            const std::int64_t rows = oneOf({1, 3, 4, 13, round % 25 == 0 ? 200 : 6}, random);
            const std::int64_t depth = oneOf({5, 32, 70, 256}, random);
            Sketch sketch = blockProduct(rows, depth, oneOf({0, 4, 4}, random), random);
            const Extents result{rows,
                                 std::get<std::int64_t>(sketch.graph.findNode("it")->attributes.at("N"))};
            sketch.input("skip", toString(result))
                .add("sum", "Add", "it, skip")
                .add("y", "Abs", "sum")
                .output("y");
            const Tensor x = Tensor::generate(ElementType::F32, {rows, depth}, [&](std::int64_t at) {
                return at % depth % 16 == 0 ? oneOf({-127, 127}, random) : random.integer(-127, 127);
            });
            QCOMPARE_LT(errorOfKernels(sketch.graph,
                                       {{"x", x}, {"skip", drawn(ElementType::F32, result, -1, 1, random)}},
                                       "matmul"),
                        1e-4);
        }
    }

    void everyHalfConvertsExactly() {
        for (int each = 0; each < 1 << 16; ++each) {
            const auto code = static_cast<std::uint16_t>(each);
            const auto exact = [&](ElementType type) {
                return loadElement(type, reinterpret_cast<const std::byte*>(&code), 0);
            };
            QVERIFY(std::isnan(floatOfF16(code)) ? std::isnan(exact(ElementType::F16))
                                                 : floatOfF16(code) == exact(ElementType::F16));
            QVERIFY(std::isnan(floatOfBf16(code)) || floatOfBf16(code) == exact(ElementType::BF16));
            QVERIFY(!std::isfinite(floatOfF16(code)) || truncatedToF16(floatOfF16(code)) == code);
        }
    }

    void theLargestCodesAndInputsDoNotSaturate() {
        for (const int bits : {4, 8}) {
            Sketch sketch;
            sketch.input("x", "5x32")
                .add("it", "MatMulNBits", "x",
                     std::format("K=32; N=1; bits={}; block_size=32; accuracy_level=4", bits))
                .bind("it", 2, "[1]")
                .output("it");
            sketch.graph.bind(
                {sketch.id("it"), 1}, "w",
                {Tensor::generate(ElementType::U8, {4 * bits}, [](std::int64_t) { return 255; })});
            const Tensor x = Tensor::generate(ElementType::F32, {5, 32},
                                              [](std::int64_t at) { return at < 64 ? 127 : -127; });
            QCOMPARE_LT(errorOfKernels(sketch.graph, {{"x", x}}, "matmul"), 1e-6);
        }
    }

    void roundingToBytesHidesNoNan() {
        Random random(2);
        const Graph graph = blockProduct(2, 5, 4, random).output("it").graph;
        const Tensor result = runOnce(graph, withInputs({{"x", "[[1, 2, nan, 4, 5], [0, 0, 0, 0, 0]]"}}))[0];
        QVERIFY(std::isnan(result.at(0)) && std::isfinite(result.at(result.size() - 1)));
    }

    void cachedAttentionOfAnyShapeIsRight() {
        Random random(3);
        for (int round = 0; round < 60; ++round) {
            const std::int64_t batch = random.integer(1, 2);
            const std::int64_t tokens = oneOf({1, 2, 6, 31, 70}, random);
            const std::int64_t past = oneOf({0, 1, 63, 130}, random);
            const std::int64_t room = oneOf({past, past + tokens + 9}, random);
            const std::int64_t width = oneOf({6, 16, 80}, random);
            const std::int64_t heads = oneOf({2, 4}, random);
            const bool isPacked = round % 2 == 0;

            Sketch sketch;
            NamedInputs inputs;
            for (const auto& [name, extents] :
                 std::map<std::string, Extents>{{"q", {batch, tokens, (heads + (isPacked ? 4 : 0)) * width}},
                                                {"k", {batch, tokens, 2 * width}},
                                                {"v", {batch, tokens, 2 * width}},
                                                {"keys", {batch, 2, room, width}},
                                                {"values", {batch, 2, room, width}}}) {
                sketch.input(name, toString(extents));
                inputs[name] = drawn(ElementType::F32, extents, -2, 2, random);
            }
            sketch.add(
                "it", "GroupQueryAttention", isPacked ? "q, _, _, keys, values" : "q, k, v, keys, values",
                std::format(
                    "num_heads={}; kv_num_heads=2; local_window_size={}; do_rotary={}; rotary_interleaved={}",
                    heads, oneOf({-1, -1, 3, 70}, random), round % 3 == 0 ? 0 : 1, random.integer(0, 1)));
            const auto bind = [&](int port, const Tensor& tensor) {
                sketch.graph.bind({sketch.id("it"), port}, "w", {tensor});
            };
            bind(5, Tensor::generate(ElementType::I32, {batch},
                                     [&](std::int64_t at) { return past / (at + 1) + tokens - 1; }));
            bind(6, literal(std::format("i32 {}", past + tokens)));
            const std::int64_t pairs = oneOf({2, width / 2}, random);
            for (const int port : {7, 8})
                bind(port, drawn(ElementType::F32, {past + tokens, pairs}, -1, 1, random));
            QCOMPARE_LT(errorOfKernels(sketch.output("it:0").output("it:1").output("it:2").graph, inputs,
                                       "attention"),
                        1e-5);
        }
    }

    void aPositionOutsideTheCacheIsRefused() {
        for (const int last : {-1, 0, 5, 2'000'000'000}) {
            Sketch sketch;
            sketch.input("x", "1x2x6").input("past", "1x1x3x2").input("last", "1", "i32");
            sketch.add("it", "GroupQueryAttention", "x, _, _, past, past, last")
                .bind("it", 6, "i32 5")
                .output("it:0");
            TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"last", std::format("i32 [{}]", last)}})),
                          "2 new tokens cannot end at position");
        }
    }
};

TY_SUITE("decoder_layers", DecoderLayersTest);

} // namespace ty::test

#include "decoder_layers_test.moc"
