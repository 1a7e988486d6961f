#include "widgets/profile/role_bar.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

RoleBar::RoleBar() {
    setObjectName("roles");
    setAccessibleName("Time by role");
    setCursor(Qt::PointingHandCursor);
    setFixedHeight(30);
    hide();
}

void RoleBar::setTotals(std::vector<RoleTotals> totals) {
    totals_ = std::move(totals);
    std::ranges::stable_sort(totals_, std::greater(),
                             [](const RoleTotals& each) { return each.totals.share; });
    setVisible(!totals_.empty());
    redraw();
}

QString RoleBar::readingAt(QPointF /*point*/) const {
    return toQt(join(totals_, "\n", [](const RoleTotals& each) {
        return std::format("{}: {:.1f}%, {}", nameOf(each.role), 100 * each.totals.share,
                           formatDuration(each.totals.sumOfMediansNs));
    }));
}

void RoleBar::paint(QPainter& painter) const {
    constexpr double barHeight = 9;
    const QFont font = uiFont(12);
    double barLeft = 0;
    double legendLeft = 0;
    for (const auto& [role, steps, totals] : totals_) {
        const QColor colour = theme().of(categoryOf(role));
        const double length = totals.share * width();
        painter.fillRect(
            QRectF(std::exchange(barLeft, barLeft + length), 1, std::max(length - 1, 0.5), barHeight),
            colour);

        const QString text = toQt(nameOf(role)) + " " + formatPercent(totals.share);
        const QRectF label(legendLeft + 11, barHeight + 4, QFontMetricsF(font).horizontalAdvance(text), 16);
        if (label.right() <= width()) {
            painter.fillRect(QRectF(legendLeft, label.center().y() - 4, 8, 8), colour);
            drawLine(painter, label, text, font, theme().text);
        }
        legendLeft = label.right() + 11;
    }
}

void RoleBar::mouseReleaseEvent(QMouseEvent* /*event*/) { emit clicked(); }

} // namespace ty::ui
