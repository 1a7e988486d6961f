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

/// Displays the open body. It never edits: edits go to the document, which then signals the change.
///
/// Its cost depends only on what is in view. Items are created and updated on demand, and are never added to
/// the QGraphicsScene, whose index would have to be updated on every change.
class CanvasScene : public QGraphicsScene {
public:
    CanvasScene(const Document& document, const LiveRun& live, QObject* parent);

    /// References to items stay valid until the document or a preview changes.
    const NodeItem& nodeItem(NodeId id) const;
    const WireItem& wireItem(InputRef inputRef) const;
    const NoteItem& noteItem(NoteId id) const { return notes_.at(id); }

    const BodyMap& map() const { return map_; }
    bool shows(NodeId id) const { return map_.contains(id); }
    QRectF graphBounds() const { return bounds_; }

    /// The bounds including all wires and labels. This is slow, since it creates every item.
    QRectF drawnBounds() const;

    const HeatScale& heatScale() const { return faces().heatScale(); }
    void colourBy(HeatMetric metric);

    /// Invalidates the cached faces and colours, and repaints.
    void followResults();

    /// The colour of each node when zoomed out, by node index.
    const std::vector<QRgb>& patches() const;

    /// Changes whenever the nodes' colours or positions may have changed, but not during a drag.
    std::int64_t revision() const { return revision_; }

    /// Hides the background dots, for exported pictures.
    void hideGrid() { showsGrid_ = false; }

    /// The nodes that touch the area, with the one that is drawn on top first.
    std::vector<const NodeItem*> nodesIn(const QRectF& area) const;
    const NodeItem* nodeAt(QPointF point) const;
    const NoteItem* noteAt(QPointF point) const;
    std::optional<InputRef> wireAt(QPointF point, double reach) const;
    std::vector<InputRef> wiresCrossing(const QLineF& line) const;
    std::optional<PortHit> portAt(QPointF point, double reach) const;

    /// These show a drag in progress without editing the document. endPreview() restores the document's
    /// state.
    void previewPositions(const Positions& positions);
    void previewNote(NoteId id, const Note& note);
    void previewBends(InputRef inputRef, const std::vector<Position>& points);
    void previewUnplugged(InputRef inputRef);
    void endPreview();

protected:
    void drawBackground(QPainter* painter, const QRectF& exposed) override;

private:
    /// A cached item. Its face is recomputed when its revision is older than the scene's.
    struct ShownNode {
        explicit ShownNode(NodeId id) : item(id) {}

        NodeItem item;
        NodeFace baseFace;
        std::int64_t revision = -1;
    };

    struct ShownWire {
        explicit ShownWire(InputRef inputRef) : item(inputRef) {}

        WireItem item;
        std::int64_t revision = -1;
        /// The top left corners of the wire's two nodes when it was last routed.
        std::optional<std::pair<QPoint, QPoint>> routedEnds;
    };

    void followDocument(Change change);
    void followPlaces();

    void followNotes();
    bool hasNoteOnRight(NodeId id) const;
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
