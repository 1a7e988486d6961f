#include "widgets/profile/bound_mark.h"

#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

void drawBoundMark(QPainter& painter, QPointF centre, double radius, Bound bound) {
    if (bound == Bound::Neither) {
        painter.setPen(QPen(theme().mutedText, 1));
        painter.setBrush(Qt::NoBrush);
        painter.drawEllipse(centre, radius, radius);
        return;
    }
    QColor colour = bound == Bound::Compute ? theme().accent : theme().heat;
    colour.setAlphaF(0.8F); // Marks overlap.
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    if (bound == Bound::Compute) {
        painter.drawEllipse(centre, radius, radius);
        return;
    }
    const double reach = radius * 1.25; // Gives the diamond the same area as the disc.
    painter.drawPolygon(QPolygonF{centre - QPointF(reach, 0), centre - QPointF(0, reach),
                                  centre + QPointF(reach, 0), centre + QPointF(0, reach)});
}

} // namespace ty::ui
