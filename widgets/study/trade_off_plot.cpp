#include "widgets/study/trade_off_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

TradeOffPlot::TradeOffPlot() {
    setMinimumHeight(190);
    hide();
}

void TradeOffPlot::present(const std::vector<SweepPoint>& points) {
    dots_.clear();
    for (std::size_t at = 0; at < points.size(); ++at) {
        const SweepPoint& point = points[at];
        if (point.latenciesNs.empty() || !point.accuracy || !point.exitRate)
            continue;
        dots_[at] = {toQt(point.values.at(0)), point.latencyNs(), *point.accuracy, *point.exitRate};
        batch_ = point.batch;
    }
    setVisible(!dots_.empty());
    redraw();
}

void TradeOffPlot::mark(std::optional<std::size_t> point) {
    marked_ = point;
    redraw();
}

std::pair<PlotAxis, PlotAxis> TradeOffPlot::axes() const {
    const auto dots = dots_ | std::views::values;
    const auto [worst, best] = std::ranges::minmax(dots, {}, &Dot::accuracy);
    const double margin = std::max(0.12 * (best.accuracy - worst.accuracy), 0.002);
    return {{0, 1.08 * std::ranges::max(dots, {}, &Dot::latencyNs).latencyNs, area().left(), area().right()},
            {worst.accuracy - margin, best.accuracy + margin, area().bottom(), area().top()}};
}

QPointF TradeOffPlot::placeOf(std::size_t point) const {
    const auto [latencies, accuracies] = axes();
    return {latencies.pixelOf(dots_.at(point).latencyNs), accuracies.pixelOf(dots_.at(point).accuracy)};
}

void TradeOffPlot::paint(QPainter& painter) const {
    const auto [latencies, accuracies] = axes();
    paintFrame(painter, QString("Accuracy against mean latency at batch %1").arg(batch_), latencies,
               accuracies);
    drawLine(painter, area().adjusted(0, area().height() - 16, -4, 0),
             "beside each point: the share that exits", uiFont(11), theme().faintText, Qt::AlignRight);

    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().accent, 1.4));
    painter.drawPolyline(places());
    // Where labels would overlap, the marked point's stays.
    const auto labelOf = [this](std::size_t point) {
        return QRectF(placeOf(point) + QPointF(5, 3), QSizeF(32, 13));
    };
    std::vector<QRectF> labelled;
    if (marked_ && dots_.contains(*marked_))
        labelled.push_back(labelOf(*marked_));
    for (const auto& [point, dot] : dots_) {
        const bool isMarked = point == marked_;
        painter.setPen(Qt::NoPen);
        painter.setBrush(isMarked ? theme().heat : theme().accent);
        painter.drawEllipse(placeOf(point), isMarked ? 5 : 3.5, isMarked ? 5 : 3.5);
        const QRectF box = labelOf(point);
        if (!isMarked &&
            std::ranges::any_of(labelled, [&](const QRectF& other) { return other.intersects(box); }))
            continue;
        drawLine(painter, labelled.emplace_back(box), formatPercent(dot.exitRate), uiFont(11),
                 isMarked ? theme().heat : theme().mutedText);
    }
}

QPolygonF TradeOffPlot::places() const {
    QPolygonF all;
    for (const std::size_t point : dots_ | std::views::keys)
        all << placeOf(point);
    return all;
}

QString TradeOffPlot::readingOf(std::size_t index) const {
    const Dot& dot = std::next(dots_.begin(), static_cast<std::ptrdiff_t>(index))->second;
    return dot.value + toQt(std::format(": {:.2f}% right in {}, and {:.1f}% exit", 100 * dot.accuracy,
                                        formatDuration(dot.latencyNs), 100 * dot.exitRate));
}

void TradeOffPlot::choose(std::size_t dot) {
    emit chosen(static_cast<int>(std::next(dots_.begin(), static_cast<std::ptrdiff_t>(dot))->first));
}

} // namespace ty::ui
