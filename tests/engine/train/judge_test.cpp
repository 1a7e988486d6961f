#include "engine/train/judge.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {
namespace {

/// Predicts class 1 where its input is above the threshold.
Graph thresholdAt(double threshold) {
    Sketch sketch;
    sketch.input("x", "1x1").add("scores", "Gemm", "x", "units=2").output("scores");
    return sketch.bind("scores", 1, "[[0], [1]]")
        .bind("scores", 2, std::format("[{:.1f}, 0]", threshold))
        .graph;
}

/// The numbers from 0 to 999, whose label is 1 from 500 on.
DataPart countedUp(const Scratch& scratch, bool hasLabels) {
    std::string rows = hasLabels ? "x,label\n" : "x\n";
    for (int number = 0; number < 1'000; ++number)
        rows += hasLabels ? std::format("{},{}\n", number, number / 500) : std::format("{}\n", number);
    return openDataSet(scratch.write("numbers.csv", rows), thresholdAt(0), {.testShare = 0},
                       hasLabels ? DataPurpose::Scoring : DataPurpose::Running)
        .tested();
}

} // namespace

class JudgeTest : public QObject {
    Q_OBJECT

private slots:
    void withoutLabelsEachFlipCounts() {
        const Scratch scratch;
        const Verdict verdict =
            Judge(thresholdAt(479.5), {}, countedUp(scratch, false)).judge(thresholdAt(509.5));
        QCOMPARE(verdict.describe(), "loses 3.00 points of agreement (2.10 to 4.27), on 1,000 samples");
        QCOMPARE(verdict.agreement.flippedSamples, 30);
    }

    void withLabelsMendedAnswersOffsetSpoiltOnes() {
        const Scratch scratch;
        const Verdict verdict =
            Judge(thresholdAt(479.5), {}, countedUp(scratch, true)).judge(thresholdAt(509.5));
        QCOMPARE(verdict.describe(), "gains 1.00 points of accuracy (-0.11 to 2.10), on 1,000 samples");
        QCOMPARE(verdict.scores, (std::array{0.98, 0.99}));
    }

    void theLeastSamplesJustShowTheLoss() {
        const Scratch scratch;
        Judge judge(thresholdAt(499.5), {}, countedUp(scratch, false));
        QCOMPARE_LE(judge.judge(thresholdAt(499.5), leastSamplesFor(1)).drop.high, 1);
        QCOMPARE_GT(judge.judge(thresholdAt(499.5), leastSamplesFor(1) - 20).drop.high, 1);
    }
};

TY_SUITE("judge", JudgeTest);

} // namespace ty::test

#include "judge_test.moc"
