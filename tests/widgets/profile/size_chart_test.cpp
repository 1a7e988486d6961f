#include "tests/support/suite.h"
#include "widgets/profile/size_chart.h"

namespace ty::test {

class SizeChartTest : public QObject {
    Q_OBJECT

    /// One run of each length, which takes a microsecond a token. A quarter of each is padding.
    static ui::SizePlot plotOfLengths(const std::vector<double>& lengths) {
        std::vector<SizeProfile> sizes;
        sizes.reserve(lengths.size());
        for (const double length : lengths)
            sizes.push_back({.latency = {.count = 1, .medianNs = 1000 * length, .p99Ns = 2000 * length},
                             .padding = {4, 1},
                             .latestNs = {1000 * static_cast<std::int64_t>(length)}});
        return {sizes, lengths};
    }

private slots:
    void theAxisIsWhatVariesOrTheProductOfAllThatDoes() {
        const auto titlesOf = [](const std::vector<DimSizes>& all) {
            return join(ui::sizeAxesOf(all), ", ", &ui::SizeAxis::title);
        };
        QCOMPARE(titlesOf({{{"N", 1}, {"T", 5}, {"mask[1]", 5}}, {{"N", 1}, {"T", 9}, {"mask[1]", 9}}}), "T");
        QCOMPARE(titlesOf({{{"H", 2}, {"W", 5}}, {{"H", 3}, {"W", 4}}}), "H × W, H, W");
        QCOMPARE(titlesOf({{{"N", 1}, {"T", 128}}}), "T");
        QCOMPARE((ui::SizeAxis{{"H", "W"}}.sizeIn({{"H", 3}, {"W", 4}})), 12.0);
    }

    void manySizesShareTheLinesPoints() {
        QCOMPARE(plotOfLengths({9, 5}).bins.at(0).latency.p99Ns, 10'000.0);
        std::vector<double> lengths;
        for (int length = 48; length > 0; --length)
            lengths.push_back(length);
        const ui::SizePlot plot = plotOfLengths(lengths);
        QCOMPARE(std::pair(plot.columns.size(), plot.bins.size()), std::pair(48UL, ui::SizePlot::maxBins));
        const ui::SizePlot::Bin& first = plot.bins.front();
        QCOMPARE(std::tuple(first.low, first.high, first.latency.medianNs, first.padding.share()),
                 std::tuple(1.0, 3.0, 2000.0, 0.25));
    }

    void theMouseAndTheKeysChooseRangesOfSizesThatOccur() {
        ui::SizeChart chart;
        chart.resize(400, 200);
        chart.setContent({.plot = plotOfLengths({5, 20, 60, 128}), .axis = {{"T"}}, .offersRanges = true});
        connect(&chart, &ui::SizeChart::rangeChosen, &chart, [&](const std::optional<ui::SizeRange>& range) {
            ui::SizeChart::Content content = chart.content();
            content.range = range;
            chart.setContent(content);
        });
        const auto chosen = [&] {
            const std::optional<ui::SizeRange>& range = chart.content().range;
            return range ? range->title() : "all";
        };
        const auto at = [&](double size) { return QPoint(qRound(chart.xOf(size)), 80); };
        QCOMPARE(chart.readingAt(at(22)),
                 "T = 20\nMedian 20.0 µs, p99 40.0 µs, over 1 run\n25% of it is padding");
        QTest::mousePress(&chart, Qt::LeftButton, {}, at(100));
        QTest::mouseRelease(&chart, Qt::LeftButton, {}, at(10));
        QCOMPARE(chosen(), "T from 20 to 60");
        QTest::keyClick(&chart, Qt::Key_Right, Qt::ShiftModifier);
        QCOMPARE(chosen(), "T from 20 to 128");
        QTest::keyClick(&chart, Qt::Key_Left);
        QCOMPARE(chosen(), "T = 5");
        QTest::mouseClick(&chart, Qt::LeftButton, {}, at(60));
        QCOMPARE(chosen(), "all");
        QTest::keyClick(&chart, Qt::Key_Left);
        QCOMPARE(chosen(), "T = 128");
        QTest::keyClick(&chart, Qt::Key_Escape);
        QCOMPARE(chosen(), "all");
    }
};

TY_SUITE("size_chart", SizeChartTest);

} // namespace ty::test

#include "size_chart_test.moc"
