#pragma once

#include "widgets/canvas/canvas_faces.h"
#include "widgets/canvas/node_item.h"
#include "widgets/canvas/note_item.h"
#include "widgets/canvas/primitive_outline.h"

#include <QGraphicsScene>

namespace ty::ui {

struct PortHit {
    NodeId node{};
    PortSpot spot;
    QPointF position;
};

/// The open body. It only shows: edits go to the document, and come back as changes.
///
/// Its cost follows what is in sight. An item is made and brought up to date when it is asked for, and is
/// never added to the QGraphicsScene, whose index would have to follow every change.
class CanvasScene : public QGraphicsScene {
public:
    CanvasScene(const Document& document, const LiveRun& live, QObject* parent);

    /// References to items last until the document or a preview changes.
    const NodeItem& nodeItem(NodeId id) const;
    const WireItem& wireItem(InputRef inputRef) const;
    const NoteItem& noteItem(NoteId id) const { return notes_.at(id); }

    const BodyMap& map() const { return map_; }
    bool shows(NodeId id) const { return map_.contains(id); }
    QRectF graphBounds() const { return bounds_; }

    /// With all the wires and labels, which takes time.
    QRectF drawnBounds() const;

    const HeatScale& heatScale() const { return faces().heatScale(); }
    void colourBy(HeatMetric metric);

    /// Forgets every face and colour.
    void followResults();

    /// The colour of each node from afar, by index.
    const std::vector<QRgb>& patches() const;

    /// Changes whenever those or the nodes' places may have, but not during a drag.
    std::int64_t revision() const { return revision_; }

    /// The dots behind the graph, which a picture of it leaves out.
    void hideGrid() { showsGrid_ = false; }

    /// Topmost first.
    std::vector<const NodeItem*> nodesIn(const QRectF& area) const;
    const NodeItem* nodeAt(QPointF point) const;
    const NoteItem* noteAt(QPointF point) const;
    std::optional<InputRef> wireAt(QPointF point, double reach) const;
    std::vector<InputRef> wiresCrossing(const QLineF& line) const;
    std::optional<PortHit> portAt(QPointF point, double reach) const;

    /// Shows a drag before it is an edit: nodes where it has them, or a wire as taken off its port.
    void previewPositions(const Positions& positions);
    void previewNote(NoteId id, const Note& note);
    void previewBends(InputRef inputRef, const std::vector<Position>& points);
    void previewUnplugged(InputRef inputRef);
    void endPreview();

protected:
    void drawBackground(QPainter* painter, const QRectF& exposed) override;

private:
    /// Each part is made anew once its revision is behind.
    struct ShownNode {
        explicit ShownNode(NodeId id) : item(id) {}

        NodeItem item;
        NodeFace resting;
        std::int64_t revision = -1;
    };

    struct ShownWire {
        explicit ShownWire(InputRef inputRef) : item(inputRef) {}

        WireItem item;
        std::int64_t revision = -1;
        std::optional<std::pair<QPoint, QPoint>> routedEnds; ///< The corners of its nodes.
    };

    void followDocument(Change change);
    void followPlaces();

    void followNotes();
    const CanvasFaces& faces() const;
    const WireItem& itemOf(const BodyMap::Link& link) const;
    WireRoute routeOf(const BodyMap::Link& link) const;
    std::vector<const BodyMap::Link*> linksNear(const QRectF& area) const;
    const PrimitiveOutline& outlineOf(const std::vector<NodeId>& members) const;

    // In canvas_painting.cpp.

    void paintNotes(QPainter& painter, const QRectF& exposed, bool frames) const;
    void paintOutlines(QPainter& painter, const QRectF& exposed) const;
    void paintWires(QPainter& painter, const QRectF& exposed) const;
    void paintNodes(QPainter& painter, const QRectF& exposed) const;
    void paintFarWires(QPainter& painter, const QRectF& exposed) const;
    void paintFarNodes(QPainter& painter, const QRectF& exposed) const;

    const Document& document_;
    const LiveRun& live_;
    BodyMap map_;
    Bends bends_;
    QRectF bounds_;
    std::map<NoteId, NoteItem> notes_;
    HeatMetric heatMetric_ = HeatMetric::Time;

    std::optional<InputRef> unplugged_;
    bool isPreviewing_ = false;
    bool showsGrid_ = true;
    std::int64_t revision_ = 0;

    mutable std::optional<CanvasFaces> faces_;
    mutable std::vector<QRgb> patches_;
    mutable std::map<NodeId, ShownNode> nodes_;
    mutable std::map<InputRef, ShownWire> wires_;
    mutable std::map<std::vector<NodeId>, PrimitiveOutline> outlines_;
};

} // namespace ty::ui
