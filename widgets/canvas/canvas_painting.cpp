// The part of CanvasScene that paints.

#include "widgets/canvas/canvas_scene.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <QtMath>

namespace ty::ui {
namespace {

constexpr double gridPitch = 24;

/// How far a node's tags and thumbnail may extend sideways, in scene units.
constexpr double nodeReach = 320;

/// When zoomed out with more wires than this in view, even skip wires are drawn as straight lines.
constexpr std::size_t maxRoutedWiresZoomedOut = 1'200;

/// Painting changes nothing in an item, though QGraphicsItem::paint is not const.
void paintItem(QPainter& painter, const QGraphicsItem& item, const QRectF& exposed) {
    if (!exposed.intersects(item.boundingRect().translated(item.pos())))
        return;
    const QTransform before = painter.worldTransform();
    painter.translate(item.pos());
    const_cast<QGraphicsItem&>(item).paint(&painter, nullptr, nullptr);
    painter.setWorldTransform(before);
}

void paintGrid(QPainter& painter, const QRectF& exposed) {
    QPolygonF dots;
    for (int row = qFloor(exposed.top() / gridPitch); row <= qCeil(exposed.bottom() / gridPitch); ++row) {
        for (int column = qFloor(exposed.left() / gridPitch); column <= qCeil(exposed.right() / gridPitch);
             ++column)
            dots << QPointF(column, row) * gridPitch;
    }
    painter.setPen(QPen(mix(theme().canvas, theme().strongLine, 0.7), 0));
    painter.drawPoints(dots);
}

} // namespace

void CanvasScene::drawBackground(QPainter* painter, const QRectF& exposed) {
    const double zoom = painter->worldTransform().m11();
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing, false);
    painter->fillRect(exposed.adjusted(-2 / zoom, -2 / zoom, 2 / zoom, 2 / zoom), theme().canvas);
    if (zoom >= fullDetailZoom && showsGrid_)
        paintGrid(*painter, exposed);
    painter->setRenderHint(QPainter::Antialiasing);
    paintNotes(*painter, exposed, true);
    if (zoom >= fullDetailZoom)
        paintOutlines(*painter, exposed);
    if (zoom >= detailZoom)
        paintWires(*painter, exposed);
    else
        paintFarWires(*painter, exposed);
    paintNotes(*painter, exposed, false);
    if (zoom >= detailZoom)
        paintNodes(*painter, exposed);
    else
        paintFarNodes(*painter, exposed);
    painter->restore();
}

void CanvasScene::paintNotes(QPainter& painter, const QRectF& exposed, bool frames) const {
    for (const NoteItem& item : notes_ | std::views::values) {
        if (item.isFrame() == frames)
            paintItem(painter, item, exposed);
    }
}

void CanvasScene::paintOutlines(QPainter& painter, const QRectF& exposed) const {
    const NodeTimings& timings = live_.store().live().timings;
    std::set<std::vector<NodeId>> primitives;
    for (const BodyMap::Place& place :
         map_.placesIn(exposed.adjusted(-rowPitch, -rowPitch, rowPitch, rowPitch))) {
        const auto timing = timings.find(place.id);
        if (timing != timings.end() && !timing->second.primitive.empty() &&
            std::ranges::all_of(timing->second.primitive, [this](NodeId member) { return shows(member); }))
            primitives.insert(timing->second.primitive);
    }
    for (const std::vector<NodeId>& members : primitives)
        outlineOf(members).paint(painter, exposed);
}

void CanvasScene::paintWires(QPainter& painter, const QRectF& exposed) const {
    std::vector<const WireItem*> wires;
    for (const BodyMap::Link* link : linksNear(exposed))
        wires.push_back(&itemOf(*link));
    // Labelled wires are drawn last, so that unlabelled wires do not cover their labels.
    std::ranges::stable_sort(wires, {}, [](const WireItem* wire) {
        return std::pair(!wire->face().label.isEmpty(), wire->zValue());
    });
    for (const WireItem* wire : wires)
        paintItem(painter, *wire, exposed);
}

void CanvasScene::paintNodes(QPainter& painter, const QRectF& exposed) const {
    const std::vector<const NodeItem*> nodes =
        nodesIn(exposed.adjusted(-nodeReach, -rowPitch, nodeReach, rowPitch));
    for (const NodeItem* node : nodes | std::views::reverse)
        paintItem(painter, *node, exposed);
}

void CanvasScene::paintFarWires(QPainter& painter, const QRectF& exposed) const {
    const std::vector<const BodyMap::Link*> links = linksNear(exposed);
    const QTransform toPixels = painter.worldTransform();
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setPen(QPen(mix(theme().wire, theme().canvas, 0.3), 0));
    painter.setBrush(Qt::NoBrush);
    QList<QLine> lines;
    for (const BodyMap::Link* link : links) {
        if (!link->isShort() && links.size() <= maxRoutedWiresZoomedOut) {
            painter.drawPath(itemOf(*link).route().path);
            continue;
        }
        const QLine line(toPixels.map(map_.topLeftOf(link->source.node) + QPoint(nodeWidth / 2, nodeHeight)),
                         toPixels.map(map_.topLeftOf(link->inputRef.node) + QPoint(nodeWidth / 2, 0)));
        if (!line.isNull() && (lines.isEmpty() || line != lines.last()))
            lines << line;
    }
    if (const std::optional<InputRef> selected = document_.selection().wire)
        painter.strokePath(wireItem(*selected).route().path, QPen(theme().accent, 2 / toPixels.m11()));
    painter.resetTransform();
    painter.drawLines(lines);
    painter.restore();
}

/// Paints each node as a rectangle of at least 2×1 pixels, with the selected nodes on top.
void CanvasScene::paintFarNodes(QPainter& painter, const QRectF& exposed) const {
    const QTransform toPixels = painter.worldTransform();
    const QSize size = (QSizeF(nodeWidth, nodeHeight) * toPixels.m11()).toSize().expandedTo({2, 1});
    const std::vector<QRgb>& colours = patches();
    const QRgb accent = theme().accent.rgb();
    const std::vector<BodyMap::Place> places = map_.placesIn(exposed);
    painter.save();
    painter.resetTransform();
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (const bool selected : {false, true}) {
        std::optional<std::pair<QPoint, QRgb>> last;
        for (const BodyMap::Place& place : places) {
            const std::pair patch(toPixels.map(place.topLeft), colours[indexOf(place.id)]);
            if ((patch.second == accent) == selected && std::exchange(last, patch) != patch)
                painter.fillRect(QRect(patch.first, size), QColor(patch.second));
        }
    }
    painter.restore();
}

} // namespace ty::ui
