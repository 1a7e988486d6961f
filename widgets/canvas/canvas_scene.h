#pragma once

#include "widgets/canvas/node_item.h"
#include "widgets/canvas/note_item.h"
#include "widgets/canvas/primitive_outline.h"
#include "widgets/canvas/wire_item.h"
#include "widgets/model/live_run.h"

#include <QGraphicsScene>

namespace ty::ui {

struct PortHit {
    NodeId node{};
    PortSpot spot;
    QPointF position;
};

/// The open body, as items. It only shows: edits go to the document, and come back as changes.
class CanvasScene : public QGraphicsScene {
public:
    CanvasScene(const Document& document, const LiveRun& live, QObject* parent);

    const NodeItem& nodeItem(NodeId id) const { return *nodes_.at(id); }
    const WireItem& wireItem(Inlet inlet) const { return *wires_.at(inlet); }
    const NoteItem& noteItem(NoteId id) const { return *notes_.at(id); }
    bool shows(NodeId id) const { return nodes_.contains(id); }
    QRectF graphBounds() const { return bounds_; }

    const HeatScale& heatScale() const { return heatScale_; }
    void colourBy(HeatMetric metric);

    /// The dots behind the graph, which a picture of it leaves out.
    void hideGrid() { showsGrid_ = false; }

    /// Topmost first.
    std::vector<const NodeItem*> nodesIn(const QRectF& area) const;
    const NodeItem* nodeAt(QPointF point) const;
    const NoteItem* noteAt(QPointF point) const;
    std::optional<Inlet> wireAt(QPointF point, double reach) const;
    std::vector<Inlet> wiresCrossing(const QLineF& line) const;
    std::optional<PortHit> portAt(QPointF point, double reach) const;

    /// Shows a drag before it is an edit: nodes where it has them, or a wire as taken off its port.
    void previewPositions(const Positions& positions);
    void previewNote(NoteId id, const Note& note);
    void previewBends(Inlet inlet, const std::vector<Position>& points);
    void previewUnplugged(Inlet inlet);
    void endPreview();

protected:
    void drawBackground(QPainter* painter, const QRectF& exposed) override;

private:
    void syncStructure(Change change);
    void syncFaces();
    void syncNodeFaces();
    void syncWireFaces();
    void syncNotes();
    void syncPositions();
    void routeWireTo(Inlet inlet);
    void routeWireTo(Inlet inlet, const std::vector<Position>& points);
    std::vector<std::vector<NodeId>> shownPrimitives() const;
    void outlinePrimitives();

    const Document& document_;
    const LiveRun& live_;
    std::map<NodeId, NodeItem*> nodes_;
    std::map<NodeId, NodeFace> restingFaces_;
    std::map<Inlet, WireItem*> wires_;
    std::map<NoteId, NoteItem*> notes_;
    std::vector<std::vector<NodeId>> outlined_;
    std::vector<PrimitiveOutline> outlines_;
    HeatMetric heatMetric_ = HeatMetric::Time;
    HeatScale heatScale_;
    QRectF bounds_;
    bool isPreviewing_ = false;
    bool showsGrid_ = true;
};

} // namespace ty::ui
