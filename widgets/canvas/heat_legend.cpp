#include "widgets/canvas/heat_legend.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

HeatLegend::HeatLegend() {
    setObjectName("heatLegend");
    setAccessibleName("Legend");
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
}

void HeatLegend::present(const HeatScale& scale) {
    if (scale.coldText() == cold_ && scale.hotText() == hot_)
        return;
    cold_ = scale.coldText();
    hot_ = scale.hotText();
    setAccessibleDescription(hot_.isEmpty() ? "" : cold_ + " to " + hot_);
    update();
}

void HeatLegend::paintEvent(QPaintEvent* /*event*/) {
    if (hot_.isEmpty())
        return;
    constexpr double gap = 5;
    constexpr double roomForHotText = 76;
    const QFont font = uiFont(12);
    const double left = QFontMetricsF(font).horizontalAdvance(cold_) + gap;
    const QRectF ramp(left, height() / 2.0 - 5, std::max(12.0, width() - left - roomForHotText - gap), 10);
    QLinearGradient gradient(ramp.topLeft(), ramp.topRight());
    gradient.setColorAt(0, heatedFill(0));
    gradient.setColorAt(1, heatedFill(1));

    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().strongLine);
    painter.setBrush(gradient);
    painter.drawRoundedRect(ramp.translated(0.5, 0.5), 3, 3);
    drawLine(painter, rect(), cold_, font, theme().mutedText);
    drawLine(painter, QRectF(rect()).adjusted(ramp.right() + gap, 0, 0, 0), hot_, font, theme().mutedText);
}

} // namespace ty::ui
