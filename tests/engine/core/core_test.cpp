#include "engine/core/text.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>

namespace ty::test {

class CoreTest : public QObject {
    Q_OBJECT

private slots:
    void aDeferredTensorIsComputedOnceAndNotForItsHash() {
        int computed = 0;
        const auto deferred = [&](std::string_view recipe) {
            return Tensor::deferred({ElementType::U8, {1}}, recipe,
                                    [&](std::byte* data) { *data = static_cast<std::byte>(++computed); });
        };
        const Tensor tensor = deferred("one");
        QCOMPARE(tensor.contentHash(), deferred("one").contentHash());
        QVERIFY(tensor.contentHash() != deferred("another").contentHash());
        QCOMPARE(computed, 0);
        QCOMPARE(tensor.at(0) + tensor.at(0), 2);
    }

    void readsShapesAsPeopleTypeThem() {
        for (const char* typed : {"N×3×224×224", "N 3 224 224", "Nx3x224x224", "N, 3, 224, 224",
                                  " [N,3,224,224] ", "N x 3 x 224 x 224"})
            QCOMPARE(toString(parseShape(typed)), "N×3×224×224");
        QCOMPARE(toString(parseShape("batchx128")), "batch×128");
        QCOMPARE(toString(parseShape("1xmax_lengthx?")), "1×max_length×?");
        QVERIFY(parseShape("scalar").empty());
        TY_FAILS_WITH(parseShape("1x-3"), "'-3' is not a dimension");
        TY_FAILS_WITH(parseShape("1x3 8"), "is not a dimension");
    }

    void broadcastsSymbols() {
        QCOMPARE(toString(broadcast(parseShape("N,1,4"), parseShape("3,1"))), "N×3×4");
        QCOMPARE(toString(broadcast(parseShape("N,M"), parseShape("5,K"))), "5×?");
        TY_FAILS_WITH(broadcast(parseShape("2,3"), parseShape("4")), "2×3 and 4 do not match");
    }

    void refusesSizesThatWouldOverflow() {
        TY_FAILS_WITH(elementCount(Extents({1LL << 32, 1LL << 32})), "too large");
        TY_FAILS_WITH(elementCount(Extents({0, 1LL << 32, 1LL << 32})), "too large");
        QCOMPARE(elementCount(Extents({3, 0, 5})), 0);
    }

    void everyHalfFloatSurvivesARoundTrip() {
        for (const ElementType type : {ElementType::F16, ElementType::BF16}) {
            for (int pattern = 0; pattern <= 0xffff; ++pattern) {
                auto bits = static_cast<std::uint16_t>(pattern);
                const double value = loadElement(type, reinterpret_cast<std::byte*>(&bits), 0);
                storeElement(type, reinterpret_cast<std::byte*>(&bits), 0, value);
                if (!std::isnan(value))
                    QCOMPARE(int{bits}, pattern);
            }
        }
    }

    void halfFloatsRoundToNearestEven() {
        QCOMPARE(text(literal("f16 [2049, 2051, 65519, 65520, 1e-9]")), "f16 [2048, 2052, 65504, inf, 0]");
        QCOMPARE(text(literal("bf16 [257, 259]")), "bf16 [256, 260]");
    }

    void literalsReadBackExactly() {
        for (const char* typed :
             {"0.9", "true", "[[1, 2], [3, -4.5]]", "i64 [9007199254740993]", "[]", "[-inf, 1e-07]"})
            QCOMPARE(text(literal(typed)), typed);
        QCOMPARE(text(literal("1, 2")), "[1, 2]");
        TY_FAILS_WITH(literal("0,9"), "could be one number or a list");
        TY_FAILS_WITH(literal("[[1], [2, 3]]"), "rows differ");
        TY_FAILS_WITH(literal("u8 300"), "'300' is not a number of type u8");
        TY_FAILS_WITH(literal("[1, 2"), "closing ]");
    }

    void hashCoversTypeAndShape() {
        QCOMPARE(literal("[1, 2]").contentHash(), literal("[1, 2]").contentHash());
        QVERIFY(literal("[1, 2]").contentHash() != literal("[[1, 2]]").contentHash());
        QVERIFY(literal("[0]").contentHash() != literal("i32 [0]").contentHash());
    }

    void formatsFiguresToThreeDigits() {
        QCOMPARE(formatDuration(21'040), "21.0 µs");
        QCOMPARE(formatDuration(999'700), "1.00 ms");
        QCOMPARE(formatQuantity(3.628e9, "FLOP"), "3.63 GFLOP");
        QCOMPARE(formatCount(-123'456), "-123,456");
    }
};

TY_SUITE("core", CoreTest);

} // namespace ty::test

#include "core_test.moc"
