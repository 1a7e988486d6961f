#include "widgets/canvas/node_item.h"

#include "widgets/charts/plain_text.h"
#include "widgets/charts/tensor_image.h"
#include "widgets/charts/theme.h"

#include <QPainter>
#include <QStyleOptionGraphicsItem>

namespace ty::ui {
namespace {

constexpr double textLeft = 15;
constexpr double textRight = nodeWidth - 9;

/// From this share of the run on, a node's time stands out.
constexpr int hotPercent = 10;

} // namespace

void NodeItem::setFace(NodeFace face) {
    if (face == face_)
        return;
    if (face.hasBody != face_.hasBody)
        prepareGeometryChange();
    face_ = std::move(face);
    setToolTip(plainToolTip(face_.name + "\n" + face_.caption + face_.problems +
                            (face_.hasBody ? "\nDouble-click to go inside" : "")));
    update();
}

void NodeItem::setHighlighted(bool highlighted) {
    if (std::exchange(highlighted_, highlighted) != highlighted)
        update();
}

QPointF NodeItem::portPosition(bool isInput, int port) const {
    for (const PortSpot& spot : face_.ports) {
        if (spot.isInput == isInput && spot.port == port)
            return pos() + spot.offset;
    }
    return pos() + QPointF(nodeWidth / 2.0, isInput ? 0 : nodeHeight);
}

/// With room for the ports, their names and a thumbnail.
QRectF NodeItem::boundingRect() const {
    return nodeRect().adjusted(-3, face_.hasBody ? -20 : -7, nodeHeight + 10, 20);
}

QColor NodeItem::dimmed(const QColor& colour) const {
    return face_.isSkipped ? mix(colour, theme().canvas, 0.55) : colour;
}

void NodeItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/) {
    const Theme& colours = theme();
    QColor outline = dimmed(colours.strongLine);
    if (face_.severity)
        outline = face_.severity == Severity::Error ? colours.error : colours.warning;
    if (highlighted_)
        outline = colours.accent;

    if (QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->worldTransform()) < detailZoom) {
        painter->fillRect(nodeRect(), highlighted_ || face_.severity
                                          ? outline
                                          : dimmed(mix(colours.control, colours.of(face_.category), 0.6)));
        return;
    }
    painter->setPen(QPen(outline, highlighted_ ? 2 : 1));
    painter->setBrush(dimmed(colours.control));
    const double inset = highlighted_ ? 0 : 0.5; // Keeps the line on whole pixels.
    if (face_.hasBody)                           // A second card behind it says that there is more inside.
        painter->drawRoundedRect(nodeRect().adjusted(inset, inset, -inset, -inset).translated(4, 4), 6, 6);
    painter->drawRoundedRect(nodeRect().adjusted(inset, inset, -inset, -inset), 6, 6);
    painter->setPen(Qt::NoPen);
    painter->setBrush(dimmed(colours.of(face_.category)));
    painter->drawRoundedRect(QRectF(5, 8, 3.5, nodeHeight - 16), 1.5, 1.5);
    if (face_.sharePercent > 0) {
        painter->setBrush(colours.heat);
        painter->drawRoundedRect(
            QRectF(6, nodeHeight - 4.5, std::max(3.0, (nodeWidth - 12) * face_.sharePercent / 100.0), 2.5), 1,
            1);
    }
    if (face_.thumbnail)
        painter->drawImage(QRectF(nodeWidth + 8, 0, nodeHeight, nodeHeight), pictureImage(*face_.thumbnail));
    paintText(*painter);
    paintPorts(*painter);
    if (face_.hasBody && highlighted_)
        paintPortNames(*painter);
}

void NodeItem::paintText(QPainter& painter) const {
    const Theme& colours = theme();
    QRectF top(textLeft, 4, textRight - textLeft, 19);
    if (face_.severity) {
        paintSeverity(painter, QRectF(top.right() - 14, 7, 14, 14), *face_.severity);
        top.setRight(top.right() - 19);
    }
    if (!face_.time.isEmpty()) {
        const QColor timed = face_.sharePercent >= hotPercent ? colours.heat : colours.mutedText;
        drawLine(painter, top, face_.time, uiFont(12), face_.isTimed ? timed : colours.faintText,
                 Qt::AlignRight);
        top.setRight(top.right() - QFontMetricsF(uiFont(12)).horizontalAdvance(face_.time) - 6);
    }
    // Imported names are paths, which differ at their ends.
    drawLine(painter, top, face_.name, uiFont(13, QFont::Medium), dimmed(colours.text), Qt::AlignLeft,
             Qt::ElideLeft);
    drawLine(painter, QRectF(textLeft, 21, textRight - textLeft, 16), face_.caption, uiFont(12),
             dimmed(colours.mutedText));
}

void NodeItem::paintPorts(QPainter& painter) const {
    const Theme& colours = theme();
    for (const PortSpot& spot : face_.ports) {
        if (spot.isHidden && !highlighted_)
            continue;
        const bool isNamed = !spot.isInput && face_.namesOutputs;
        QColor colour =
            spot.isPredicate || spot.isGate() || isNamed ? colours.of(Category::Control) : colours.wire;
        if (face_.isSkipped || (!spot.isInput && face_.deadOutputs.contains(spot.port)))
            colour = mix(colours.wire, colours.canvas, 0.45);
        if (spot.isInput && face_.blamedInputs.contains(spot.port))
            colour = colours.error;

        const bool isHollow = spot.isMinor || spot.isHidden;
        painter.setPen(isHollow ? QPen(colour, 1) : QPen(Qt::NoPen));
        painter.setBrush(isHollow ? colours.canvas : colour);
        const QPointF at = spot.offset;
        if (spot.isGate())
            painter.drawRect(QRectF(at - QPointF(3.5, 3.5), QSizeF(7, 7)));
        else if (spot.isPredicate)
            painter.drawPolygon(QPolygonF{at + QPointF(0, -5.5), at + QPointF(5.5, 0), at + QPointF(0, 5.5),
                                          at + QPointF(-5.5, 0)});
        else
            painter.drawEllipse(at, spot.isMinor ? 3 : 4, spot.isMinor ? 3 : 4);
        if (isNamed) {
            const bool onLeft = spot.port == 0;
            drawLine(painter, QRectF(at.x() + (onLeft ? -47 : 7), at.y() + 2, 40, 14), spot.name, uiFont(11),
                     colour, onLeft ? Qt::AlignRight : Qt::AlignLeft);
        }
    }
}

void NodeItem::paintPortNames(QPainter& painter) const {
    const QFont font = uiFont(11);
    for (const PortSpot& spot : face_.ports) {
        if (spot.isGate() || spot.isPredicate)
            continue;
        double room = 2 * spot.offset.x();
        for (const PortSpot& other : face_.ports) {
            if (&other != &spot && other.isInput == spot.isInput && !other.isGate() && !other.isPredicate)
                room = std::min(room, std::abs(other.offset.x() - spot.offset.x()));
        }
        const double width = std::min(room - 2, QFontMetricsF(font).horizontalAdvance(spot.name) + 8);
        const QRectF box(spot.offset.x() - width / 2, spot.offset.y() + (spot.isInput ? -19 : 6), width, 13);
        painter.fillRect(box, theme().canvas);
        drawLine(painter, box, spot.name, font, theme().accent, Qt::AlignHCenter);
    }
}

void paintSeverity(QPainter& painter, const QRectF& box, Severity severity) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(severity == Severity::Error ? theme().error : theme().warning);
    if (severity == Severity::Error)
        painter.drawEllipse(box);
    else
        painter.drawPolygon(
            QPolygonF{box.bottomLeft(), {box.center().x(), box.top() - 1}, box.bottomRight()});
    drawLine(painter, box.translated(0, severity == Severity::Error ? 0 : 1.5), "!", uiFont(11, QFont::Bold),
             theme().canvas, Qt::AlignHCenter);
}

} // namespace ty::ui
