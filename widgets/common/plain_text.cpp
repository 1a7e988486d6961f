#include "widgets/common/plain_text.h"

#include "widgets/common/theme.h"

#include <QLabel>
#include <QPainter>

namespace ty::ui {

QString plainToolTip(const QString& text) {
    return text.isEmpty() ? text : "<p style='white-space: pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QLabel* makeLabel(const QString& text, const char* tone) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setProperty("tone", tone);
    return label;
}

void drawLine(QPainter& painter, const QRectF& box, const QString& text, const QFont& font,
              const QColor& colour, Qt::Alignment alignment, Qt::TextElideMode elide) {
    painter.setFont(font);
    painter.setPen(colour);
    painter.drawText(box, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine,
                     QFontMetricsF(font).elidedText(text, elide, box.width() + 1));
}

void drawHint(QPainter& painter, const QRectF& box, const QString& text) {
    painter.setFont(uiFont(13));
    painter.setPen(theme().mutedText);
    painter.drawText(box.adjusted(20, 0, -20, 0), Qt::AlignCenter | Qt::TextWordWrap, text);
}

QString formatPercent(double fraction) {
    if (fraction > 0 && fraction < 0.005)
        return "<1%";
    return fraction > 0.995 && fraction < 1 ? ">99%" : QString::number(qRound(100 * fraction)) + "%";
}

} // namespace ty::ui
