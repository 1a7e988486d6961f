#include "widgets/canvas/wire_item.h"

#include "widgets/canvas/geometry.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {
namespace {

constexpr double labelLineHeight = 13;

QFont wireFont(const WireFace& face) { return face.isValue ? uiFont(12, QFont::Medium) : uiFont(11); }

} // namespace

QString WireFace::detail() const {
    if (!sharePercent || label.isEmpty())
        return presentShape;
    return presentShape.isEmpty() ? QString("%1%").arg(*sharePercent)
                                  : QString("%1 · %2%").arg(presentShape).arg(*sharePercent);
}

void WireItem::setFace(WireFace face) {
    if (face == face_)
        return;
    if (face.label != face_.label || face.detail() != face_.detail() || face.isValue != face_.isValue) {
        prepareGeometryChange();
        const QFontMetricsF metrics(wireFont(face));
        labelWidth_ =
            std::max(metrics.horizontalAdvance(face.label), metrics.horizontalAdvance(face.detail()));
    }
    face_ = std::move(face);
    update();
}

void WireItem::setRoute(WireRoute route) {
    if (route.path == route_.path && route.labelAt == route_.labelAt && route.bends == route_.bends)
        return;
    prepareGeometryChange();
    route_ = std::move(route);
    // Straight wires go on top, so that the ones that branch off pass under their labels.
    setZValue(route_.path.boundingRect().width() < 1 ? 1 : 0);
}

bool WireItem::passesNear(QPointF point, double reach) const {
    if (labelWidth_ > 0 && labelBox().contains(point))
        return true;
    if (!route_.path.controlPointRect().adjusted(-reach, -reach, reach, reach).contains(point))
        return false;
    QPainterPathStroker stroker;
    stroker.setWidth(2 * reach);
    return stroker.createStroke(route_.path).contains(point);
}

bool WireItem::crosses(const QLineF& line) const {
    for (const QPolygonF& corners : route_.path.toSubpathPolygons()) {
        for (qsizetype at = 1; at < corners.size(); ++at) {
            if (line.intersects({corners[at - 1], corners[at]}) == QLineF::BoundedIntersection)
                return true;
        }
    }
    return false;
}

QRectF WireItem::labelBox() const {
    const double height = labelLineHeight * (face_.detail().isEmpty() ? 1 : 2);
    return {route_.labelAt + QPointF(route_.labelsLeft ? -labelWidth_ - 12 : 6, -height / 2),
            QSizeF(labelWidth_ + 6, height)};
}

QRectF WireItem::boundingRect() const {
    return route_.path.boundingRect().adjusted(-4, -4, 4, 4).united(labelBox());
}

void WireItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/) {
    const Theme& colours = theme();
    const bool isGate = inputRef_.port == gatePort;
    QColor colour = face_.isPredicate || isGate ? colours.of(Category::Control) : colours.wire;
    if (face_.isDead)
        colour = mix(colours.wire, colours.canvas, 0.5);
    if (face_.isBlamed || face_.isHighlighted)
        colour = face_.isHighlighted ? colours.accent : colours.error;

    const bool isFar = painter->worldTransform().m11() < fullDetailZoom;
    const double plainWidth = face_.sharePercent && !isGate ? 1 + 0.035 * *face_.sharePercent
                              : face_.isBundle              ? 4
                                                            : 1.4;
    const double width = plainWidth + (face_.isHighlighted ? 1 : 0);
    const Qt::PenStyle style = face_.isDead ? Qt::DashLine : Qt::SolidLine;
    painter->strokePath(route_.path, QPen(colour, isFar ? 0 : width, isGate ? Qt::DotLine : style));
    painter->setPen(Qt::NoPen);
    painter->setBrush(colour);
    for (const QPointF bend : route_.bends)
        painter->drawEllipse(bend, 3.5, 3.5);
    if (isFar || face_.label.isEmpty())
        return;
    painter->fillRect(labelBox(), colours.canvas);
    const bool isPlain = !face_.isDead && !face_.isBlamed && !face_.isHighlighted;
    const QColor plain = face_.isValue ? colours.good : colours.mutedText;
    // Both lines start at the wire, so that neither moves when the sizes change.
    const Qt::Alignment side = route_.labelsLeft ? Qt::AlignRight : Qt::AlignLeft;
    QRectF line = labelBox().adjusted(route_.labelsLeft ? 0 : 3, 0, route_.labelsLeft ? -3 : 0, 0);
    line.setHeight(labelLineHeight);
    drawLine(*painter, line, face_.label, wireFont(face_), isPlain ? plain : colour, side);
    drawLine(*painter, line.translated(0, labelLineHeight), face_.detail(), wireFont(face_),
             isPlain ? colours.text : colour, side);
}

} // namespace ty::ui
