#include "engine/core/random.h"
#include "engine/core/shape.h"
#include "tests/support/suite.h"

namespace ty::test {

class DimsTest : public QObject {
    Q_OBJECT

    const Dim p_ = Dim::named("P");
    const Dim t_ = Dim::named("T");

    /// A random expression, with the value that plain arithmetic gives it.
    std::pair<Dim, std::int64_t> draw(Random& random, std::int64_t p, std::int64_t t, int depth) const {
        const std::int64_t choice = random.integer(0, depth == 0 ? 2 : 8);
        const std::int64_t number = random.integer(-4, 9);
        if (choice <= 2)
            return choice == 0   ? std::pair(p_, p)
                   : choice == 1 ? std::pair(t_, t)
                                 : std::pair(Dim::ofNumber(number), number);
        const auto [a, x] = draw(random, p, t, depth - 1);
        const auto [b, y] = draw(random, p, t, depth - 1);
        const std::int64_t divisor = random.integer(1, 6);
        switch (choice) {
        case 3: return {a + b, x + y};
        case 4: return {a - b, x - y};
        case 5: return {a * b, x * y};
        case 6: return {minimum(a, b), std::min(x, y)};
        case 7: return {maximum(a, b), std::max(x, y)};
        default: return {floorDivide(a, divisor), (x - (x % divisor + divisor) % divisor) / divisor};
        }
    }

private slots:
    void equalExpressionsCompareEqual() {
        QVERIFY(p_ + t_ == t_ + p_);
        QVERIFY((p_ + t_) - p_ == t_);
        QVERIFY(floorDivide(p_ * t_ * 384, t_ * p_ * 12) == Dim(32));
        QVERIFY(floorDivide(floorDivide(t_ + 1, 2) + 1, 2) == floorDivide(t_ + 3, 4));
        QVERIFY(minimum(t_, p_ + t_) == t_);
    }

    void theyReadAsPeopleWriteThem() {
        QCOMPARE(toString(t_ + p_ - 1), "P + T - 1");
        QCOMPARE(toString(floorDivide(t_ - 1, 2) + 1), "(T + 1)//2");
        QCOMPARE(toString(minimum(512, t_)), "min(T, 512)");
        QCOMPARE(toString(Shape{t_ * 12, p_ + t_, t_, 64}), "(12*T)×(P + T)×T×64");
    }

    void whatCannotBeToldIsUnknown() {
        QVERIFY(!(t_ + Dim()).isExact());
        QVERIFY(!floorDivide(t_, p_).isExact());
        QVERIFY(!(t_ * INT64_MAX * 2).isExact());
        QVERIFY(!broadcast({t_}, {p_})[0].isExact());
        QVERIFY(broadcast({minimum(t_, 512)}, {t_})[0] == t_);
        Dim deep = t_;
        for (int layer = 0; layer < 1000; ++layer)
            deep = floorDivide(deep * 3 + 1, 2) * 5;
        QVERIFY(!deep.isExact());
    }

    void simplifyingKeepsEveryValue() {
        Random random(5);
        int exact = 0;
        for (int round = 0; round < 3000; ++round) {
            const std::int64_t p = random.integer(0, 12);
            const std::int64_t t = random.integer(0, 12);
            const auto [dim, value] = draw(random, p, t, 3);
            SymbolValues symbols;
            symbols.set(p_, p);
            symbols.set(t_, t);
            exact += dim.isExact() ? 1 : 0;
            QVERIFY2(!dim.isExact() || symbols.evaluate(dim) == value, toString(dim).c_str());
            QVERIFY2(!dim.isNeverNegative() || value >= 0, toString(dim).c_str());
        }
        QCOMPARE_GT(exact, 2900);
    }
};

TY_SUITE("dims", DimsTest);

} // namespace ty::test

#include "dims_test.moc"
