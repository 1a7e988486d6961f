#include "widgets/generate/speed_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

SpeedPlot::SpeedPlot(const Generation& generation) : generation_(generation) {
    setObjectName("tokenSpeeds");
    setAccessibleName("Tokens a second by position");
    setHint("Tokens a second, by position");
    setFixedHeight(96);
}

PlotAxis SpeedPlot::positions() const {
    const auto first = static_cast<double>(generation_.prompt.size());
    return {first + 1, first + static_cast<double>(generation_.tokens.size() - 1), area().left(),
            area().right()};
}

QString SpeedPlot::readingAt(QPointF point) const {
    if (isEmpty())
        return {};
    const PlotAxis along = positions();
    const auto position =
        static_cast<std::size_t>(std::lround(std::clamp(along.valueAt(point.x()), along.low, along.high)));
    return toQt(std::format("Position {}: {:.0f} tokens a second", position,
                            rateOf(position - generation_.prompt.size())));
}

void SpeedPlot::paint(QPainter& painter) const {
    const PlotAxis along = positions();
    PlotAxis rates{0, 0, area().bottom(), area().top()};
    for (std::size_t token = 1; token < generation_.tokens.size(); ++token)
        rates.high = std::max(rates.high, 1.1 * rateOf(token));
    drawBottomAxis(painter, area(), along, [](double position) { return QString::number(position); });
    drawLeftAxis(painter, area(), rates, [](double rate) { return QString::number(rate) + "/s"; });

    QPolygonF line;
    for (std::size_t token = 1; token < generation_.tokens.size(); ++token)
        line << QPointF(along.pixelOf(static_cast<double>(generation_.prompt.size() + token)),
                        rates.pixelOf(rateOf(token)));
    painter.setPen(QPen(theme().accent, 1));
    painter.drawPolyline(line);
}

} // namespace ty::ui
