#include "widgets/canvas/node_item.h"

#include "engine/inspect/tensor_statistics.h"
#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {
namespace {

constexpr double textLeft = 15;
constexpr double textRightInset = 9;

/// A node's time is highlighted when it is at least this share of the run.
constexpr int hotPercent = 10;

constexpr double thumbnailWidth = 60;
constexpr double layerTimesWidth = 90;
constexpr double outputNameWidth = 66;

QFont tagFont() { return uiFont(12, QFont::Medium); }

} // namespace

void NodeItem::setFace(NodeFace face) {
    if (face == face_)
        return;
    const bool movesTags = face.pause != face_.pause || face.hasLostWeights != face_.hasLostWeights ||
                           face.tag != face_.tag || face.hasTagsOnLeft != face_.hasTagsOnLeft ||
                           (!tags_.empty() && face.ports != face_.ports);
    if (face.hasBody != face_.hasBody || movesTags)
        prepareGeometryChange();
    face_ = std::move(face);
    if (movesTags)
        tags_ = layOutTags();
    setToolTip(plainToolTip(face_.name + "\n" + face_.caption + face_.problems +
                            (face_.hasBody  ? "\nDouble-click to go inside"
                             : face_.isPile ? "\nDouble-click to spread them out"
                                            : "")));
    update();
}

void NodeItem::setHighlighted(bool highlighted) {
    if (std::exchange(highlighted_, highlighted) != highlighted)
        update();
}

QPointF NodeItem::portPosition(bool isInput, int port) const {
    return pos() + offsetOfPort(face_.ports, isInput, port, card_.width());
}

/// A wire's value is labelled on its right, so its gradient goes on its left.
std::vector<NodeItem::Tag> NodeItem::layOutTags() const {
    constexpr double height = 14;
    std::vector<Tag> tags;
    const auto add = [&](const QString& text, QPointF anchor, bool onLeft) {
        const double width = QFontMetricsF(tagFont()).horizontalAdvance(text) + 8;
        QRectF box(anchor.x() + (onLeft ? -width - 6 : 6), anchor.y(), width, height);
        while (std::ranges::any_of(tags, [&](const Tag& other) { return other.box.intersects(box); }))
            box.translate(8, 0);
        tags.push_back({box, text});
    };
    for (const auto& [port, text] : face_.pause.gradients)
        add(text, portPosition(true, port) - pos() - QPointF(0, height + 1), true);
    for (const auto& [port, text] : face_.pause.sums)
        add(text, portPosition(false, port) - pos() + QPointF(0, face_.namesOutputs ? height + 2 : 1), true);
    const QStringList beside = face_.pause.weightGradients +
                               QStringList(face_.hasLostWeights ? 1 : 0, "weights reset") +
                               face_.tag.split('\n', Qt::SkipEmptyParts);
    double y = (nodeHeight - (height + 1) * static_cast<double>(beside.size())) / 2;
    for (const QString& text : beside)
        add(text, {face_.hasTagsOnLeft ? -2.0 : card_.width() + 2.0, std::exchange(y, y + height + 1)},
            face_.hasTagsOnLeft);
    return tags;
}

/// Includes room for the ports, their names, the debugger's marks and a thumbnail.
QRectF NodeItem::boundingRect() const {
    QRectF bounds = card_.adjusted(-30, face_.hasBody ? -20 : -7, layerTimesWidth + 16, 20);
    for (const Tag& tag : tags_)
        bounds |= tag.box;
    return bounds;
}

QColor NodeItem::dimmed(const QColor& colour) const {
    return face_.isSkipped || face_.isBypassed || face_.pause.isPending ? mix(colour, theme().canvas, 0.55)
                                                                        : colour;
}

void NodeItem::paintAsPatch(QPainter& painter) const {
    const NodeTint tint{face_.category, face_.isHeated ? std::optional(face_.heatPercent) : std::nullopt,
                        face_.severity, face_.isSkipped || face_.isBypassed || face_.pause.isPending};
    painter.fillRect(card_, highlighted_ ? theme().accent : tint.colour());
}

/// Two lines would be too small to read, so the name gets the whole card.
void NodeItem::paintNameOnly(QPainter& painter, const QColor& outline) const {
    const double edge = (highlighted_ ? 2 : 1) / painter.worldTransform().m11();
    const bool wasSmooth = painter.testRenderHint(QPainter::Antialiasing);
    painter.setRenderHint(QPainter::Antialiasing, false);
    if (face_.hasBody)
        painter.fillRect(card_.translated(5, 5), outline);
    painter.fillRect(card_, outline);
    painter.fillRect(card_.adjusted(edge, edge, -edge, -edge), dimmed(heatedFill(face_.heatPercent / 100.0)));
    painter.fillRect(QRectF(6, 9, 5, nodeHeight - 18), dimmed(theme().of(face_.category)));
    painter.setRenderHint(QPainter::Antialiasing, wasSmooth);
    drawLine(painter, card_.adjusted(textLeft + 2, 0, -5, 0), face_.name, uiFont(21), dimmed(theme().text),
             Qt::AlignLeft, Qt::ElideLeft);
    if (face_.thumbnail)
        paintThumbnail(painter, *face_.thumbnail);
    paintDebugMarks(painter);
}

void NodeItem::paintThumbnail(QPainter& painter, const Tensor& planes) const {
    if (!face_.isThumbnailSigned) {
        painter.drawImage(QRectF(card_.width() + 8, 0, nodeHeight, nodeHeight), pictureImage(planes));
        return;
    }
    const TensorStatistics range = statisticsOf(planes);
    const QImage image = signedImage(planes, 0, std::max(-range.min, range.max));
    QSizeF size = QSizeF(image.size()).scaled(thumbnailWidth, nodeHeight, Qt::KeepAspectRatio);
    size = size.expandedTo({12, 12});
    const QRectF box({card_.width() + 8, (nodeHeight - size.height()) / 2}, size);
    painter.save();
    painter.setRenderHint(QPainter::SmoothPixmapTransform, false);
    painter.drawImage(box, image);
    painter.setPen(theme().line);
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(box);
    painter.restore();
}

/// A bar for each layer, from zero.
void NodeItem::paintLayerTimes(QPainter& painter) const {
    constexpr double height = nodeHeight - 14;
    const double pitch = std::min(layerTimesWidth / static_cast<double>(face_.layerPercents.size()), 7.0);
    for (double x = card_.width() + 14; const int percent : face_.layerPercents)
        painter.fillRect(
            QRectF(std::exchange(x, x + pitch), nodeHeight - 4, pitch * 0.7, -height * percent / 100),
            dimmed(theme().heat));
}

void NodeItem::paintDebugMarks(QPainter& painter) const {
    const Theme& colours = theme();
    constexpr double middle = nodeHeight / 2.0;
    painter.setPen(Qt::NoPen);
    if (face_.hasBreakpoint) {
        painter.setBrush(colours.error);
        painter.drawEllipse(QPointF(0, middle), 5, 5);
    }
    if (face_.pause.isCurrent) {
        painter.setBrush(colours.good);
        painter.drawPolygon(QPolygonF{{-24, middle - 7}, {-11, middle}, {-24, middle + 7}});
    }
    for (const auto& [box, text] : tags_) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(mix(colours.canvas, colours.heat, 0.14));
        painter.drawRoundedRect(box, 3, 3);
        drawLine(painter, box, text, tagFont(), colours.heat, Qt::AlignHCenter);
    }
}

void NodeItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/) {
    const Theme& colours = theme();
    QColor outline = dimmed(face_.isInserted ? colours.warning : colours.strongLine);
    if (face_.severity)
        outline = face_.severity == Severity::Error ? colours.error : colours.warning;
    if (highlighted_)
        outline = colours.accent;

    if (const double zoom = painter->worldTransform().m11(); zoom < fullDetailZoom) {
        if (zoom < detailZoom)
            paintAsPatch(*painter);
        else
            paintNameOnly(*painter, outline);
        return;
    }
    painter->setPen(QPen(outline, highlighted_ ? 2 : 1,
                         face_.isInserted || face_.isBypassed ? Qt::DashLine : Qt::SolidLine));
    painter->setBrush(dimmed(heatedFill(face_.heatPercent / 100.0)));
    const double inset = highlighted_ ? 0 : 0.5; // Keeps the line on whole pixels.
    // A second card behind the node shows that it has a body, and a third that it stands for many.
    for (int behind = face_.isPile ? 2 : face_.hasBody ? 1 : 0; behind >= 0; --behind)
        painter->drawRoundedRect(
            card_.adjusted(inset, inset, -inset, -inset).translated(4 * behind, 4 * behind), 6, 6);
    painter->setPen(Qt::NoPen);
    painter->setBrush(dimmed(colours.of(face_.category)));
    painter->drawRoundedRect(QRectF(5, 8, 3.5, nodeHeight - 16), 1.5, 1.5);
    if (face_.sharePercent > 0) {
        painter->setBrush(colours.heat);
        painter->drawRoundedRect(QRectF(6, nodeHeight - 4.5,
                                        std::max(3.0, (card_.width() - 12) * face_.sharePercent / 100.0),
                                        2.5),
                                 1, 1);
    }
    if (face_.thumbnail)
        paintThumbnail(*painter, *face_.thumbnail);
    else if (tags_.empty() && !face_.layerPercents.empty())
        paintLayerTimes(*painter);
    paintText(*painter);
    paintPorts(*painter);
    if (face_.hasBody && highlighted_)
        paintPortNames(*painter);
    paintDebugMarks(*painter);
}

void NodeItem::paintText(QPainter& painter) const {
    const Theme& colours = theme();
    // Grey is hard to read on a hot node.
    const auto lifted = [&](const QColor& grey) {
        return dimmed(mix(grey, colours.text, face_.heatPercent / 150.0));
    };
    const double textWidth = card_.width() - textLeft - textRightInset;
    QRectF top(textLeft, 4, textWidth, 19);
    if (face_.severity) {
        paintSeverity(painter, QRectF(top.right() - 14, 7, 14, 14), *face_.severity);
        top.setRight(top.right() - 19);
    }
    if (!face_.time.isEmpty()) {
        const bool standsOut = face_.sharePercent >= hotPercent && !face_.isHeated;
        const QColor timed = standsOut ? colours.heat : lifted(colours.mutedText);
        drawLine(painter, top, face_.time, uiFont(12), face_.isTimed ? timed : lifted(colours.faintText),
                 Qt::AlignRight);
        top.setRight(top.right() - QFontMetricsF(uiFont(12)).horizontalAdvance(face_.time) - 6);
    }
    // Imported names are paths, which differ at their ends.
    drawLine(painter, top, face_.name, uiFont(13, QFont::Medium), dimmed(colours.text), Qt::AlignLeft,
             Qt::ElideLeft);
    drawLine(painter, QRectF(textLeft, 21, textWidth, 16), face_.caption, uiFont(12),
             lifted(colours.mutedText));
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
            const bool onLeft = spot.port == 0 && spot.name != "0";
            const QString share =
                spot.port < std::ssize(face_.outputShares) ? " " + face_.outputShares[spot.port] : "";
            drawLine(painter,
                     QRectF(at.x() + (onLeft            ? -outputNameWidth - 7
                                      : share.isEmpty() ? 4
                                                        : 7),
                            at.y() + 2, outputNameWidth, 14),
                     spot.name + share, uiFont(11), colour, onLeft ? Qt::AlignRight : Qt::AlignLeft);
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
            if (other.offset != spot.offset && other.isInput == spot.isInput && !other.isGate() &&
                !other.isPredicate)
                room = std::min(room, std::abs(other.offset.x() - spot.offset.x()));
        }
        const double width = std::min(room - 2, QFontMetricsF(font).horizontalAdvance(spot.name) + 8);
        const QRectF box(spot.offset.x() - width / 2, spot.offset.y() + (spot.isInput ? -19 : 6), width, 13);
        painter.fillRect(box, theme().canvas);
        drawLine(painter, box, spot.isCache ? "cache" : spot.name, font, theme().accent, Qt::AlignHCenter);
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
