#include "widgets/common/plain_text.h"

#include "engine/profile/step_names.h"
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

void drawStepTitle(QPainter& painter, const QRectF& box, const QString& title, const QFont& font,
                   const QColor& colour, Qt::Alignment alignment) {
    const QFontMetricsF metrics(font);
    const QString numbered = toQt(keepingLayerNumber(title.toStdString(), [&](const std::string& text) {
        return metrics.horizontalAdvance(toQt(text)) <= box.width();
    }));
    // Other paths differ at their ends.
    drawLine(painter, box, numbered.isEmpty() ? title : numbered, font, colour, alignment,
             numbered.isEmpty() && title.contains('/') ? Qt::ElideMiddle : Qt::ElideRight);
}

QString abridgedSymbol(const QString& whole) {
    constexpr qsizetype maxSymbolLetters = 10;
    if (whole.size() < maxSymbolLetters)
        return whole;
    QStringList words = whole.split('_');
    if (words.size() > 1 && (words.last() == "size" || words.last() == "length"))
        words.removeLast();
    for (QString& word : words)
        word = word == "sequence" ? "seq" : word;
    const QString symbol = words.join('_');
    return symbol.size() > maxSymbolLetters ? symbol.left(maxSymbolLetters - 1) + "…" : symbol;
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
