#include "widgets/canvas/gestures.h"

#include "widgets/canvas/canvas_view.h"
#include "widgets/common/theme.h"
#include "widgets/edits/arranging_edits.h"
#include "widgets/edits/edits.h"
#include "widgets/edits/wiring_edits.h"

#include <QPainter>

namespace ty::ui {
namespace {

class PanGesture : public Gesture {
public:
    PanGesture(CanvasView& view, QPointF grip, bool clickDeselects)
        : view_(view), grip_(grip), clickDeselects_(clickDeselects) {}

    void move(QPointF point) override {
        view_.viewport()->setCursor(Qt::ClosedHandCursor);
        view_.panBy(((point - grip_) * view_.zoom()).toPoint());
    }

    void finish(bool wasDragged) override {
        if (!wasDragged && clickDeselects_)
            view_.document().select({});
    }

private:
    CanvasView& view_;
    QPointF grip_;
    bool clickDeselects_;
};

class MoveGesture : public Gesture {
public:
    MoveGesture(CanvasView& view, NodeId pressed, QPointF start)
        : view_(view), pressed_(pressed), start_(start) {}

    void move(QPointF point) override {
        const Document& document = view_.document();
        std::set<NodeId> moving = document.selection().nodes;
        for (const NodeId id : document.selection().nodes)
            std::ranges::copy(view_.canvas().map().bundleOf(id), std::inserter(moving, moving.end()));
        const QPointF origin = toPoint(document.positionOf(pressed_));
        const QPointF shift = view_.aligned(origin + point - start_, moving) - origin;
        for (const NodeId id : moving)
            moved_[id] = toPosition(toPoint(document.positionOf(id)) + shift);
        view_.canvas().previewPositions(moved_);
        wire_ = view_.aimAtWire(point, [&](InputRef wire) {
            return moving.size() == 1 && canSpliceInto(document, pressed_, wire);
        });
    }

    void finish(bool wasDragged) override {
        if (wire_)
            spliceInto(view_.document(), pressed_, moved_.at(pressed_), *wire_);
        else if (wasDragged)
            moveNodes(view_.document(), moved_);
        else
            view_.document().select({{pressed_}});
    }

private:
    CanvasView& view_;
    NodeId pressed_;
    QPointF start_;
    Positions moved_;
    std::optional<InputRef> wire_;
};

class MoveNoteGesture : public Gesture {
public:
    MoveNoteGesture(CanvasView& view, NoteId id, QPointF start)
        : view_(view),
          id_(id),
          note_(view.document().model().notes.at(id)),
          origin_(toPoint(note_.position)),
          start_(start),
          held_(nodesInFrame(view.document(), note_)) {}

    void move(QPointF point) override {
        note_.position = toPosition(origin_ + point - start_);
        Positions positions;
        for (const NodeId id : held_)
            positions[id] =
                toPosition(toPoint(view_.document().positionOf(id)) + toPoint(note_.position) - origin_);
        view_.canvas().previewNote(id_, note_);
        view_.canvas().previewPositions(positions);
    }

    void finish(bool /*wasDragged*/) override { moveNote(view_.document(), id_, note_.position); }

private:
    CanvasView& view_;
    NoteId id_;
    Note note_;
    QPointF origin_;
    QPointF start_;
    std::vector<NodeId> held_;
};

class ResizeFrameGesture : public Gesture {
public:
    ResizeFrameGesture(CanvasView& view, const NoteItem& frame, QPointF start)
        : view_(view),
          id_(frame.id()),
          note_(view.document().model().notes.at(id_)),
          grip_(frame.body().bottomRight() - start) {}

    void move(QPointF point) override {
        const Position corner = toPosition(point + grip_ - toPoint(note_.position));
        note_.frame = {std::max(corner.x, nodeWidth / 2), std::max(corner.y, rowPitch)};
        view_.canvas().previewNote(id_, note_);
    }

    void finish(bool /*wasDragged*/) override { changeNote(view_.document(), id_, note_); }

private:
    CanvasView& view_;
    NoteId id_;
    Note note_;
    QPointF grip_;
};

/// Moves the bend under the pointer, or adds a new bend to the wire.
class BendGesture : public Gesture {
public:
    BendGesture(CanvasView& view, InputRef wire, QPointF start) : view_(view), wire_(wire) {
        const std::vector<QPointF>& bends = view.canvas().wireItem(wire).route().bends;
        std::ranges::transform(bends, std::back_inserter(points_), toPosition);
        index_ =
            std::ranges::find_if(bends,
                                 [&](QPointF bend) {
                                     return QLineF(bend, start).length() < 2 * wireReachPixels / view.zoom();
                                 }) -
            bends.begin();
        if (index_ < std::ssize(bends))
            return;
        index_ = std::ranges::count_if(bends, [&](QPointF bend) { return bend.y() < start.y(); });
        points_.insert(points_.begin() + index_, toPosition(start));
    }

    void move(QPointF point) override {
        points_[index_] = toPosition(point);
        view_.canvas().previewBends(wire_, points_);
    }

    void finish(bool wasDragged) override {
        if (wasDragged)
            bendWire(view_.document(), wire_, points_);
    }

private:
    CanvasView& view_;
    InputRef wire_;
    std::vector<Position> points_;
    std::ptrdiff_t index_ = 0;
};

/// Adds the nodes in a box to the selection.
class BoxGesture : public Gesture {
public:
    BoxGesture(CanvasView& view, QPointF start)
        : view_(view), box_(start, start), before_(view.document().selection().nodes) {}

    void move(QPointF point) override {
        box_.setBottomRight(point);
        Selection selection{before_};
        for (const BodyMap::Place& place : view_.canvas().map().placesIn(box_.normalized()))
            selection.nodes.insert(place.id);
        view_.document().select(selection);
        view_.viewport()->update();
    }

    void finish(bool /*wasDragged*/) override {}

    void paint(QPainter& painter) const override {
        QColor fill = theme().accent;
        fill.setAlpha(28);
        painter.setPen(QPen(theme().accent, 0));
        painter.setBrush(fill);
        painter.drawRect(box_.normalized());
    }

private:
    CanvasView& view_;
    QRectF box_;
    std::set<NodeId> before_;
};

/// Removes the wires that a stroke crosses.
class CutGesture : public Gesture {
public:
    CutGesture(CanvasView& view, QPointF start) : view_(view), stroke_{start} {}

    void move(QPointF point) override {
        const std::vector<InputRef> wires = view_.canvas().wiresCrossing({stroke_.back(), point});
        crossed_.insert(wires.begin(), wires.end());
        stroke_ << point;
        view_.viewport()->update();
    }

    void finish(bool /*wasDragged*/) override {
        cutWires(view_.document(), {crossed_.begin(), crossed_.end()});
    }

    void paint(QPainter& painter) const override {
        for (const InputRef wire : crossed_)
            painter.strokePath(view_.canvas().wireItem(wire).route().path, QPen(theme().error, 2.4));
        painter.setPen(QPen(theme().error, 1.5 / view_.zoom(), Qt::DashLine));
        painter.drawPolyline(stroke_);
    }

private:
    CanvasView& view_;
    QPolygonF stroke_;
    std::set<InputRef> crossed_;
};

} // namespace

std::unique_ptr<Gesture> beginGesture(CanvasView& view, QPointF point, Qt::MouseButton button,
                                      Qt::KeyboardModifiers modifiers) {
    if (button == Qt::RightButton && modifiers.testFlag(Qt::ControlModifier))
        return std::make_unique<CutGesture>(view, point);
    if (button != Qt::LeftButton)
        return std::make_unique<PanGesture>(view, point, false);
    if (const std::optional<PortHit> port = view.visiblePortNear(point))
        return beginWiring(view, *port);

    Document& document = view.document();
    const bool extends = modifiers.testAnyFlags(Qt::ShiftModifier | Qt::ControlModifier);
    if (const NodeItem* item = view.canvas().nodeAt(point)) {
        Selection selection{document.selection().nodes};
        if (extends) {
            if (selection.nodes.erase(item->id()) == 0)
                selection.nodes.insert(item->id());
            document.select(selection);
            return nullptr;
        }
        if (!selection.nodes.contains(item->id()))
            document.select({{item->id()}});
        return std::make_unique<MoveGesture>(view, item->id(), point);
    }
    if (extends)
        return std::make_unique<BoxGesture>(view, point);
    if (const NoteItem* item = view.canvas().noteAt(point)) {
        document.select({.note = item->id()});
        if (item->isCornerAt(point))
            return std::make_unique<ResizeFrameGesture>(view, *item, point);
        return std::make_unique<MoveNoteGesture>(view, item->id(), point);
    }
    const std::optional<InputRef> wire = view.canvas().wireAt(point, wireReachPixels / view.zoom());
    // When zoomed out, wires are everywhere, so a drag on one pans instead of bending it.
    if (wire)
        document.select({.wire = wire});
    if (wire && view.zoom() >= detailZoom)
        return std::make_unique<BendGesture>(view, *wire, point);
    return std::make_unique<PanGesture>(view, point, !wire);
}

} // namespace ty::ui
