#include "widgets/charts/dot_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace ty::ui {

DotPlot::DotPlot() { setAccessibleName("Accuracy against latency"); }

void DotPlot::paintFrame(QPainter& painter, const QString& heading, const PlotAxis& latencies,
                         const PlotAxis& scores, bool areShares) const {
    drawLeftAxis(painter, area(), scores, [areShares](double value) {
        return areShares ? QString::number(100 * value, 'g', 4) + "%" : QString::number(value, 'g', 3);
    });
    drawBottomAxis(painter, area(), latencies, [](double value) { return formatTick(value / 1e9, "s"); });
    drawLine(painter, headingBox(), heading, uiFont(12, QFont::Medium), theme().text);
}

std::optional<std::size_t> DotPlot::dotNear(QPointF point) const {
    constexpr double reach = 36;
    if (isEmpty())
        return std::nullopt;
    const QPolygonF all = places();
    const auto distanceTo = [&](QPointF place) { return QLineF(place, point).length(); };
    const auto nearest = std::ranges::min_element(all, {}, distanceTo);
    return distanceTo(*nearest) <= reach ? std::optional<std::size_t>(nearest - all.begin()) : std::nullopt;
}

QString DotPlot::readingAt(QPointF point) const {
    const std::optional<std::size_t> dot = dotNear(point);
    return dot ? readingOf(*dot) : QString();
}

void DotPlot::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<std::size_t> dot = dotNear(event->position()))
        choose(*dot);
}

} // namespace ty::ui
