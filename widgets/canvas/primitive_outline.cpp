#include "widgets/canvas/primitive_outline.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

PrimitiveOutline::PrimitiveOutline(const std::vector<QRectF>& members, const std::vector<QPainterPath>& wires,
                                   bool boxCoversOtherNodes) {
    constexpr double margin = 7.5;
    constexpr double radius = 10;
    const auto rounded = [](const QRectF& box) {
        QPainterPath path;
        path.addRoundedRect(box.adjusted(-margin, -margin, margin, margin), radius, radius);
        return path;
    };
    if (!boxCoversOtherNodes) {
        QRectF box;
        for (const QRectF& member : members)
            box |= member;
        path_ = rounded(box);
        caption_ = {box.left() - margin - 17, box.top() - margin, 15, box.height()};
        return;
    }
    QPainterPathStroker corridors;
    corridors.setWidth(2 * margin);
    for (const QRectF& member : members)
        path_ |= rounded(member);
    for (const QPainterPath& wire : wires)
        path_ |= corridors.createStroke(wire);
}

void PrimitiveOutline::paint(QPainter& painter, const QRectF& exposed) const {
    if (!exposed.intersects(path_.controlPointRect().adjusted(-1, -1, 1, 1) | caption_))
        return;
    painter.strokePath(path_, QPen(mix(theme().canvas, theme().accent, 0.35), 1));
    if (caption_.isEmpty())
        return;
    painter.save();
    painter.translate(caption_.bottomLeft());
    painter.rotate(-90);
    drawLine(painter, QRectF({}, caption_.size().transposed()), "one primitive", uiFont(11),
             theme().faintText);
    painter.restore();
}

} // namespace ty::ui
