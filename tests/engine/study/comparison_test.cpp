#include "engine/study/comparison.h"
#include "engine/study/comparison_text.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <nlohmann/json.hpp>

namespace ty::test {

class ComparisonTest : public QObject {
    Q_OBJECT

    static Sketch scaled(const std::string& input = "x", const std::string& shape = "2x3") {
        Sketch sketch;
        sketch.input(input, shape)
            .add("wave", "Sin", input)
            .add("scale", "Mul", "wave")
            .bind("scale", 1, "2");
        return sketch.add("bent", "Relu", "scale").add("y", "Output", "bent");
    }

    static Comparison compared(const Sketch& before, const Sketch& after) {
        return std::get<Comparison>(acrossTheWire(
            runJob(CompareJob{.models = {{{before.graph}, {after.graph}}}, .seconds = 1e-3}, {})));
    }

    static std::string changesOf(const Comparison& result) {
        Texts changes;
        for (const NodeComparison& node : result.nodes) {
            if (node.change != NodeChange::Same)
                changes.push_back(std::format("{} {}: {}", node.name, nameOf(node.change), node.detail));
        }
        return join(changes, " | ");
    }

private slots:
    void anIntervalThatHoldsOneIsNoMeasurableChange() {
        const TimeRatio noisy = ratioOverRounds(std::array{1.1, 0.9, 1.2, 1.0, 1.05, 0.95, 1.15, 1.0});
        QCOMPARE(noisy.describe(), "no measurable change (−11% to +21%)");
        QCOMPARE(ratioOverRounds(std::array{0.5, 0.5, 0.5, 9.0, 0.5, 0.5, 0.5, 0.5}).describe(),
                 "faster, −50% (−50% to −50%)");
    }

    void aModelHasItsOwnValues() {
        const Comparison result = compared(scaled(), scaled());
        QCOMPARE(result.largestError(), std::optional(0.0));
        QCOMPARE(changesOf(result), "");
        QCOMPARE(result.comparedValues, 4);
        QVERIFY(!result.firstDivergence && result.notCompared.empty());
        QCOMPARE(result.costs[0].flops, result.costs[1].flops);
    }

    void theFirstValueToDivergeIsFoundThoughItIsFusedAway() {
        const Comparison result = compared(scaled(), scaled().bind("scale", 1, "3"));
        QCOMPARE(changesOf(result), "scale changed: reads 2 → 3");
        TY_CONTAINS(join(describeValues(result), "\n"),
                    "The first value to diverge is scale: its error is 0.5.");
        QCOMPARE_LT(std::abs(result.largestError().value_or(0) - 0.5), 1e-6);
    }

    void addedAndRemovedNodesAreMarked() {
        Sketch other = scaled();
        other.add("soft", "Tanh", "scale").wire("y", 0, "soft").graph.remove({other.id("bent")});
        QCOMPARE(changesOf(compared(scaled(), other)),
                 "soft added: Tanh | y changed: reads bent → soft | bent removed: Relu");
    }

    void anInputOfAnotherNameGetsTheSameData() {
        QCOMPARE(compared(scaled("x"), scaled("image")).largestError(), std::optional(0.0));
    }

    void whatCannotBeComparedIsSaidAndHasNoError() {
        const Comparison wider = compared(scaled(), scaled("x", "2x4"));
        QVERIFY(!wider.largestError());
        TY_CONTAINS(wider.notCompared.at(0), "The input x is f32 2×3 in one and f32 2×4 in the other");
        const Comparison extra = compared(scaled(), scaled().add("z", "Output", "wave"));
        QVERIFY(!extra.largestError());
        TY_CONTAINS(extra.notCompared.at(0), "The output z was not compared: the baseline does not have it");
    }

    void aNewNanIsAnInfiniteError() {
        QCOMPARE(
            compared(scaled().wire("y", 0, "scale"), scaled().wire("y", 0, "scale").bind("scale", 1, "nan"))
                .largestError(),
            std::optional(HUGE_VAL));
    }

    void aBrokenModelIsBlamedByItsSide() {
        TY_FAILS_WITH(compared(scaled(), scaled().bind("scale", 1, "[1, 2]")), "the other model: scale");
    }
};

TY_SUITE("comparison", ComparisonTest);

} // namespace ty::test

#include "comparison_test.moc"
