#include "engine/core/random.h"
#include "engine/inspect/tensor_digest.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <cmath>
#include <numeric>

namespace ty::test {

class DigestsTest : public QObject {
    Q_OBJECT

private slots:
    void statisticsLeaveOutWhatIsNotFinite() {
        const TensorDigest digest = digestOf(literal("[nan, -1, 0, 4, inf]"));
        const TensorStatistics& found = digest.statistics;
        QCOMPARE(std::tuple(found.min, found.max, found.mean, found.largestAt),
                 std::tuple(-1.0, 4.0, 1.0, 3));
        QCOMPARE(std::tuple(found.zeros, found.nans, found.infinities), std::tuple(1, 1, 1));
        QCOMPARE(std::tuple(found.firstNanAt, found.firstInfinityAt), std::tuple(0, 4));
        const std::vector<std::int64_t>& counts = digest.histogram.counts;
        QCOMPARE(std::tuple(counts.front(), counts.back(), std::reduce(counts.begin(), counts.end())),
                 std::tuple(1, 1, 3));
    }

    void theDeviationSurvivesALargeMean() {
        const TensorStatistics found = statisticsOf(Tensor::generate(
            ElementType::F64, {100'000}, [](std::int64_t at) { return 1e9 + (at % 2 == 0 ? 1 : -1); }));
        QCOMPARE(found.mean, 1e9);
        QCOMPARE_LT(std::abs(found.deviation - 1), 1e-6);
    }

    void aPageIsExactAndClipped() {
        const TensorDigest digest =
            digestOf(literal("i64 [[1, 2, 3], [4, 9007199254740993, 6]]"), {.page = {1, 1, 99, 99}});
        QCOMPARE(text(digest.page), "i64 [[9007199254740993, 6]]");
        QCOMPARE(digestOf(literal("[]")).page.size(), 0);
    }

    void eachCellShowsItsStrongestElement() {
        Random random("planes");
        const Tensor tensor = Tensor::generate(ElementType::F32, {2, 1100, 1300},
                                               [&](std::int64_t) { return random.uniform(-1, 1); });
        DigestedTensor digested(tensor);
        for (const std::int64_t block : {3, 16, 64, 100}) {
            const PlaneWindow window{
                {1100L * 1300}, PlaneAxis::whole(1100, 1300, block), PlaneAxis::whole(1300, 1, block)};
            const Planes planes = digested.digest({.planes = window}).planes.value_or(Planes());
            std::vector<double> strongest(window.cellCount());
            for (std::int64_t at = 0; at < window.starts[0]; ++at) {
                double& cell = strongest[at / 1300 / block * window.columns.cellCount + at % 1300 / block];
                const double value = tensor.at(window.starts[0] + at);
                cell = std::abs(value) > std::abs(cell) ? value : cell;
            }
            QCOMPARE(valuesOf(planes.values), strongest);
            QCOMPARE(tensor.at(planes.indexOf(window.cellCount() - 1)), strongest.back());
        }
    }

    void oneNanIsNotLostInACell() {
        const Tensor tensor = Tensor::generate(
            ElementType::F32, {64, 64}, [](std::int64_t at) { return at == 777 ? std::nan("") : 1e30; });
        const PlaneWindow window{{0}, PlaneAxis::whole(64, 64, 64), PlaneAxis::whole(64, 1, 64)};
        QCOMPARE(digestOf(tensor, {.planes = window}).planes.value_or(Planes()).indexOf(0), 777);
    }

    void aWindowOutsideTheTensorGivesNothing() {
        const Tensor tensor = literal("[[1, 2], [3, 4]]");
        QVERIFY(
            !digestOf(tensor, {.planes = PlaneWindow{{1}, PlaneAxis::whole(2, 2), PlaneAxis::whole(2, 1)}})
                 .planes);
        QVERIFY(!rankingOf(tensor, {3, 2}));
    }

    void aRankingPutsTheEarlierOfEqualsFirst() {
        const Ranking ranking =
            rankingOf(literal("[[9, 9, 9, 9], [1, nan, 3, 1]]"), {4, 4}).value_or(Ranking());
        QCOMPARE(ranking.classes, Integers({2, 0, 3}));
        QCOMPARE(text(ranking.scores), "[3, 1, 1]");
    }

    void onlySharesThatComeToOneAreProbabilities() {
        const Tensor rows = literal("[[0.25, 0.75], [0.9, 0.8], [2, -1]]");
        for (const std::int64_t row : {0, 1, 2})
            QCOMPARE(rankingOf(rows, {2 * row, 2}).value_or(Ranking()).areProbabilities, row == 0);
    }
};

TY_SUITE("digests", DigestsTest);

} // namespace ty::test

#include "digests_test.moc"
