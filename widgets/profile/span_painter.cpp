#include "widgets/profile/span_painter.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {
namespace {

/// From the longest to the shortest. For "/layer1/layer1.0/conv1/Conv" one is "conv1/Conv".
QStringList namesForSpan(const StepInfo& step) {
    const QString mark = step.isBackward() ? "∇ " : "";
    if (step.isReorder())
        return {toQt(step.shortTitle()), mark + "reorder"};
    const QString name = toQt(step.nodeNames.front());
    return {toQt(step.shortTitle()),      mark + name,
            mark + name.section('/', -3), mark + name.section('/', -2),
            mark + name.section('/', -1), mark.trimmed()};
}

/// The longest name that fits whole. A few letters of one would say nothing.
void paintSpanName(QPainter& painter, const StepInfo& step, const SpanLook& look, const QColor& fill) {
    const QFont font = uiFont(12, QFont::Medium);
    const QFontMetricsF metrics(font);
    const QString calls = look.calls > 1 ? " ×" + QString::number(look.calls) : QString();
    for (const QString& name : namesForSpan(step)) {
        const QString text = (name + calls).trimmed();
        const double length = metrics.horizontalAdvance(text) + 6;
        if (text.isEmpty() || length > look.box.width())
            continue;
        if (step.isReorder())
            painter.fillRect(QRectF(look.box.center() - QPointF(length / 2, 7), QSizeF(length, 15)), fill);
        drawLine(painter, look.box, text, font, step.isBackward() ? theme().text : theme().field,
                 Qt::AlignHCenter);
        return;
    }
}

void paintNotches(QPainter& painter, const SpanLook& look) {
    constexpr double leastPitch = 5;
    const double pitch = std::max(look.box.width() / static_cast<double>(look.calls), leastPitch);
    for (int notch = 1; notch * pitch < look.box.width() - 2; ++notch)
        painter.fillRect(QRectF(std::round(look.box.left() + notch * pitch), look.box.bottom() - 5, 1, 5),
                         theme().panel);
}

} // namespace

void paintSpan(QPainter& painter, const StepInfo& step, const SpanLook& look) {
    constexpr double narrowestRounded = 7;
    const QColor colour = look.isHovered ? mix(look.colour, theme().text, 0.25) : look.colour;
    const QColor fill = step.isBackward() ? mix(theme().panel, colour, 0.35) : colour;
    const QRectF box = look.isFolded ? look.box.adjusted(0, 6, 0, -6) : look.box;
    // Plain rectangles are many times quicker, and a narrow box shows no corners.
    if (box.width() < narrowestRounded) {
        painter.fillRect(box.toRect().united(QRect(box.topLeft().toPoint(), QSize(1, qRound(box.height())))),
                         look.isSelected ? theme().text : fill);
    } else {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(fill);
        painter.drawRoundedRect(box, 3, 3);
        painter.setBrush(step.isReorder() ? QBrush(mix(fill, theme().panel, 0.7), Qt::BDiagPattern)
                                          : QBrush());
        if (look.isSelected || step.isBackward())
            painter.setPen(look.isSelected ? QPen(theme().text, 2) : QPen(colour, 1));
        if (look.isSelected || step.isBackward() || step.isReorder())
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 3, 3);
        painter.setRenderHint(QPainter::Antialiasing, false);
        paintNotches(painter, look);
        if (box.width() > 14)
            paintSpanName(painter, step, look, fill);
    }
    if (look.lateFromX && *look.lateFromX < box.right())
        painter.fillRect(QRectF(QPointF(std::max(*look.lateFromX, box.left()), look.box.bottom() + 2),
                                QPointF(box.right(), look.box.bottom() + 4)),
                         theme().error);
}

} // namespace ty::ui
