#include "engine/core/escapes.h"
#include "engine/core/literal.h"
#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/inspect/tensor_digest.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class ElementTypesTest : public QObject {
    Q_OBJECT

    static std::string apply(const std::string& op, const std::string& a, const std::string& b = {},
                             const std::string& attributes = {}) {
        Sketch sketch;
        sketch.input("a", toString(literal(a).extents()), std::string(nameOf(literal(a).element())))
            .add("it", op, "a", attributes)
            .output("it");
        return resultsOf((b.empty() ? sketch : sketch.bind("it", 1, b)).graph, withInputs({{"a", a}}));
    }

    static std::string cast(const std::string& values, const std::string& type) {
        return apply(
            "Cast", values, {},
            std::format("to={}", std::ranges::find(elementTypes, type, &ElementTraits::name)->onnxCode));
    }

private slots:
    void integersAreExact() {
        QCOMPARE(apply("Add", "i64 9007199254740993", "i64 2"), "i64 9007199254740995");
        QCOMPARE(apply("Sub", "u64 18446744073709551615", "u64 1"), "u64 18446744073709551614");
        QCOMPARE(apply("Mul", "i32 [16777217, 65536]", "i32 [1, 65536]"), "i32 [16777217, 0]");
        QCOMPARE(apply("Div", "i8 [-7, -128]", "i8 [2, -1]"), "i8 [-3, -128]");
        QCOMPARE(apply("Greater", "u64 18446744073709551615", "u64 18446744073709551614"), "true");
        QCOMPARE(apply("Max", "i64 9007199254740993", "i64 9007199254740992"), "i64 9007199254740993");
        QCOMPARE(apply("MatMul", "i64 [9007199254740993, 1]", "i64 [1, 1]"), "i64 9007199254740994");
        QCOMPARE(apply("ReduceSum", "i64 [9007199254740993, 2]"), "i64 [9007199254740995]");
        QCOMPARE(apply("ArgMax", "i64 [9007199254740992, 9007199254740993]"), "i64 [1]");
        TY_FAILS_WITH(apply("Div", "u16 1", "u16 0"), "it: an integer is divided by zero");
    }

    void castsKeepEveryDigitThatFits() {
        QCOMPARE(cast("i64 9007199254740993", "u64"), "u64 9007199254740993");
        QCOMPARE(cast("i32 [-1, 256, 200]", "u8"), "u8 [255, 0, 200]");
        QCOMPARE(cast("[-2.7, 1e30, nan]", "i8"), "i8 [-2, 127, 0]");
        QCOMPARE(cast("i16 [0, 256]", "bool"), "[false, true]");
        QCOMPARE(cast("[1.00048828125, 65520]", "f16"), "f16 [1, inf]");
        QCOMPARE(cast("u64 18446744073709551615", "string"), R"("18446744073709551615")");
        QCOMPARE(cast("[0.1, -inf]", "string"), R"(["0.1", "-inf"])");
        QCOMPARE(cast(R"(["+1e3", " -INF", "0.25"])", "f32"), "[1000, -inf, 0.25]");
        QCOMPARE(cast(R"("9223372036854775807")", "i64"), "i64 9223372036854775807");
        TY_FAILS_WITH(cast(R"("1,5")", "f32"), R"(it: "1,5" is not a number of type f32)");
        TY_FAILS_WITH(cast(R"("256")", "u8"), "is not a number of type u8");
    }

    void anyBytesSurviveQuotingFilesAndDocuments() {
        Random random(1);
        Texts texts{"", "é✓", std::string("a\0b\0", 4), "\"\\"};
        for (int count = 0; count < 50; ++count)
            std::generate_n(std::back_inserter(texts.emplace_back()), count % 9,
                            [&] { return static_cast<char>(random.integer(0, 255)); });
        const Tensor strings = Tensor::fromStrings({2, 27}, texts);
        QCOMPARE(literal(text(strings)), strings);

        const Scratch scratch;
        saveTensor(scratch / "s.pb", strings, "s");
        QCOMPARE(loadTensor(scratch / "s.pb"), strings);
        TY_FAILS_WITH(saveTensor(scratch / "s.npy", strings, "s"),
                      "cannot hold a string exactly; use the pb format");
        Sketch sketch;
        sketch.add("it", "Identity", "").output("it").graph.bind({sketch.id("it"), 0}, "strings", {strings});
        QCOMPARE(runOnce(reopened(sketch.graph))[0], strings);
    }

    void whatCannotBeSeenIsEscaped() {
        QCOMPARE(quoteBytes(std::string("é\n\0\xff\"<b>", 9)), "\"é\\n\\x00\\xff\\\"<b>\"");
        QCOMPARE(quoteBytes("\xe2\x80\xae\xc0\x80\xe2\x82"),
                 R"("\xe2\x80\xae\xc0\x80\xe2\x82")"); // NOLINT(misc-misleading-bidirectional)
        TY_FAILS_WITH(literal(R"("a\q")"), "a backslash must start");
        TY_FAILS_WITH(literal("[\"a\", \"b"), "a closing \" is missing");
        TY_FAILS_WITH(literal(R"(["a", 1])"), "strings must be in double quotes");
        QCOMPARE(text(parseLiteral("Hello, [you]", ElementType::String)), R"("Hello, [you]")");
    }

    void stringsAreComparedByteForByte() {
        QCOMPARE(apply("Equal", R"(["a\x00", "a", "A"])", R"("a")"), "[false, true, false]");
    }

    void stringsPassThroughRoutingAndRearranging() {
        Sketch sketch;
        sketch.input("s", "2", "string")
            .input("p", "scalar", "bool")
            .add("gate", "Switch", "s, p")
            .add("loud", "Add", "gate:1")
            .bind("loud", 1, R"("!")");
        sketch.add("merge", "Merge", "gate:0, loud")
            .add("table", "SequenceConstruct", "merge, s")
            .add("joined", "Concat", "table", "axis=0");
        sketch.add("square", "Reshape", "joined")
            .bind("square", 1, "i64 [2, 2]")
            .add("column", "Gather", "square", "axis=1")
            .bind("column", 1, "i64 -1")
            .output("column");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"s", R"(["a", "b"])"}, {"p", "true"}})),
                 R"(["b!", "b"])");
        QCOMPARE(resultsOf(sketch.graph, withInputs({{"s", R"(["a", "b"])"}, {"p", "false"}})),
                 R"(["b", "b"])");
    }

    void anythingElseOnAStringNamesTheOperationAndTheType() {
        int refusals = 0;
        for (const Operator& definition : builtinOperators().operators()) {
            if (definition.takes.strings || definition.inputs.empty() || definition.createDefaultBody)
                continue;
            Texts sources{"s"};
            for (const InputPort& port : definition.inputs | std::views::drop(1))
                sources.emplace_back(port.optional ? "_" : "s");
            Sketch sketch;
            sketch.input("s", "1x2x2x2", "string").add("it", definition.type, join(sources, ","));
            QCOMPARE(sketch.problems(),
                     std::format("it: {} is not defined for the type string", definition.title));
            ++refusals;
        }
        QCOMPARE_GT(refusals, 30);
        TY_CONTAINS(Sketch()
                        .input("s", "1", "string")
                        .add("t", "SequenceConstruct", "s")
                        .add("it", "Sum", "t")
                        .problems(),
                    "Sum is not defined for the type string");
    }

    void substringsAndRawBytesRefuseWhatDoesNotFit() {
        Sketch sketch;
        sketch.input("s", "scalar", "string")
            .add("it", "Substr", "s")
            .bind("it", 1, "i64 3")
            .bind("it", 2, "i64 3")
            .output("it");
        TY_FAILS_WITH(runOnce(sketch.graph, withInputs({{"s", R"("hello")"}})),
                      "it: a length of 3 from position 3 does not fit a string of length 5");
        TY_FAILS_WITH(apply("DecodeRaw", R"("abcde")"),
                      "a string of length 5 does not hold a whole number of f32 values");
        TY_FAILS_WITH(apply("DecodeRaw", R"(["abcd", ""])"),
                      "the strings must have one length, but have 4 and 0");
    }

    void whatFollowsADecoderHasOneRowForAllShapes() {
        Sketch sketch;
        sketch.add("s", "Input", "",
                   R"(shape=1; type=string; samples=["\x01\x02", "\x03\x04\x05", "\x06\x07"])");
        sketch.add("raw", "DecodeRaw", "s", "to=2")
            .add("total", "ReduceSum", "raw", "keepdims=0")
            .output("total");
        QCOMPARE(sketch.typeOf("raw"), "u8 1×?");
        Session session(sketch.graph, {});
        for (const auto& [sample, total] : {std::pair{0, "u8 3"}, {1, "u8 12"}, {2, "u8 13"}}) {
            session.run(sample);
            QCOMPARE(text(session.output(0)), total);
        }
        QCOMPARE(stepsOfKind(session, "reduction"), "total");
    }

    void aDigestOfStringsIsBounded() {
        const TensorDigest digest = digestOf(Tensor::fromStrings({2}, {"ab", std::string(100'000, 'x')}));
        QCOMPARE(digest.statistics.max, 100'000.0);
        QCOMPARE(formatElement(digest.page, 0), R"("ab")");
        TY_CONTAINS(formatElement(digest.page, 1), "xx… (100000 bytes in all)");
        QCOMPARE_LT(digest.page.serialised().size(), 400U);
    }
};

TY_SUITE("element_types", ElementTypesTest);

} // namespace ty::test

#include "element_types_test.moc"
