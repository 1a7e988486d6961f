#include "widgets/charts/sparkline.h"

#include "widgets/charts/theme.h"

#include <QPainter>

namespace ty::ui {

void Sparkline::setValues(std::vector<double> values) {
    values_ = std::move(values);
    update();
}

void Sparkline::paintEvent(QPaintEvent* /*event*/) {
    if (values_.size() < 2)
        return;
    // The scale spans at least half of the highest value, so that noise looks as small as it is.
    const double high = std::ranges::max(values_);
    const double low = std::min(std::ranges::min(values_), high / 2);
    QPolygonF line;
    for (const double value : values_) {
        const double x = static_cast<double>(line.size()) * width() / static_cast<double>(values_.size() - 1);
        line << QPointF(x, 2 + (height() - 4) * (high > low ? (high - value) / (high - low) : 1));
    }
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().accent, 1));
    painter.drawPolyline(line);
}

} // namespace ty::ui
