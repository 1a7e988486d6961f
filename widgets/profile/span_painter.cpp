#include "widgets/profile/span_painter.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {
namespace {

/// Candidate labels from the longest to the shortest. "/layer1/layer1.0/conv1/Conv" also gives "conv1/Conv".
QStringList namesForSpan(const StepInfo& step) {
    const QString mark = step.isBackward() ? "∇ " : "";
    if (step.isReorder())
        return {toQt(step.shortTitle()), mark + "reorder"};
    const QString name = toQt(step.nodeNames.front());
    return {toQt(step.shortTitle()),      mark + name,
            mark + name.section('/', -3), mark + name.section('/', -2),
            mark + name.section('/', -1), mark.trimmed()};
}

/// Draws the longest label that fits completely, since a label elided to a few letters is useless.
void paintSpanName(QPainter& painter, const StepInfo& step, const SpanStyle& style, const QColor& fill) {
    const QFont font = uiFont(12, QFont::Medium);
    const QFontMetricsF metrics(font);
    const QString calls = style.calls > 1 ? " ×" + QString::number(style.calls) : QString();
    for (const QString& name : namesForSpan(step)) {
        const QString text = (name + calls).trimmed();
        const double length = metrics.horizontalAdvance(text) + 6;
        if (text.isEmpty() || length > style.box.width())
            continue;
        if (step.isReorder())
            painter.fillRect(QRectF(style.box.center() - QPointF(length / 2, 7), QSizeF(length, 15)), fill);
        drawLine(painter, style.box, text, font, step.isBackward() ? theme().text : theme().field,
                 Qt::AlignHCenter);
        return;
    }
}

void paintNotches(QPainter& painter, const SpanStyle& style) {
    constexpr double leastPitch = 5;
    const double pitch = std::max(style.box.width() / static_cast<double>(style.calls), leastPitch);
    for (int notch = 1; notch * pitch < style.box.width() - 2; ++notch)
        painter.fillRect(QRectF(std::round(style.box.left() + notch * pitch), style.box.bottom() - 5, 1, 5),
                         theme().panel);
}

} // namespace

void paintSpan(QPainter& painter, const StepInfo& step, const SpanStyle& style) {
    constexpr double narrowestRounded = 7;
    const QColor colour = style.isHovered ? mix(style.colour, theme().text, 0.25) : style.colour;
    const QColor fill = step.isBackward() ? mix(theme().panel, colour, 0.35) : colour;
    const QRectF box = style.isMerged ? style.box.adjusted(0, 6, 0, -6) : style.box;
    // Plain rectangles are many times quicker, and a narrow box shows no corners.
    if (box.width() < narrowestRounded) {
        painter.fillRect(box.toRect().united(QRect(box.topLeft().toPoint(), QSize(1, qRound(box.height())))),
                         style.isSelected ? theme().text : fill);
    } else {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(fill);
        painter.drawRoundedRect(box, 3, 3);
        painter.setBrush(step.isReorder() ? QBrush(mix(fill, theme().panel, 0.7), Qt::BDiagPattern)
                                          : QBrush());
        if (style.isSelected || step.isBackward())
            painter.setPen(style.isSelected ? QPen(theme().text, 2) : QPen(colour, 1));
        if (style.isSelected || step.isBackward() || step.isReorder())
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 3, 3);
        painter.setRenderHint(QPainter::Antialiasing, false);
        paintNotches(painter, style);
        if (box.width() > 14)
            paintSpanName(painter, step, style, fill);
    }
    if (style.overrunFromX && *style.overrunFromX < box.right())
        painter.fillRect(QRectF(QPointF(std::max(*style.overrunFromX, box.left()), style.box.bottom() + 2),
                                QPointF(box.right(), style.box.bottom() + 4)),
                         theme().error);
}

} // namespace ty::ui
