#include "widgets/canvas/heat_legend.h"

#include "widgets/canvas/heat_scale.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <QtMath>

namespace ty::ui {
namespace {

constexpr double legendGap = 5;

/// The hot text has some spare room, so that the ramp stays still while its figure changes.
double roomForHotText(const QString& text) {
    return std::max(76.0, QFontMetricsF(uiFont(12)).horizontalAdvance(text) + 1);
}

} // namespace

HeatLegend::HeatLegend() {
    setObjectName("heatLegend");
    setAccessibleName("Legend");
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
}

QSize HeatLegend::sizeHint() const {
    constexpr double rampWidth = 60;
    const double texts = QFontMetricsF(uiFont(12)).horizontalAdvance(cold_) + roomForHotText(hot_);
    return {std::max(176, qCeil(texts + rampWidth + 2 * legendGap)), 22};
}

void HeatLegend::present(const QString& cold, const QString& hot) {
    if (cold == cold_ && hot == hot_)
        return;
    cold_ = cold;
    hot_ = hot;
    updateGeometry();
    setAccessibleDescription(hot_.isEmpty() ? "" : cold_ + " to " + hot_);
    update();
}

void HeatLegend::paintEvent(QPaintEvent* /*event*/) {
    if (hot_.isEmpty())
        return;
    const QFont font = uiFont(12);
    const double left = QFontMetricsF(font).horizontalAdvance(cold_) + legendGap;
    const QRectF ramp(left, height() / 2.0 - 5,
                      std::max(12.0, width() - left - roomForHotText(hot_) - legendGap), 10);
    QLinearGradient gradient(ramp.topLeft(), ramp.topRight());
    gradient.setColorAt(0, heatedFill(0));
    gradient.setColorAt(1, heatedFill(1));

    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().strongLine);
    painter.setBrush(gradient);
    painter.drawRoundedRect(ramp.translated(0.5, 0.5), 3, 3);
    drawLine(painter, rect(), cold_, font, theme().mutedText);
    drawLine(painter, QRectF(rect()).adjusted(ramp.right() + legendGap, 0, 0, 0), hot_, font,
             theme().mutedText);
}

} // namespace ty::ui
