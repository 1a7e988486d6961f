#include "widgets/canvas/gestures.h"

#include "widgets/canvas/canvas_view.h"
#include "widgets/charts/theme.h"
#include "widgets/model/edits.h"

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
        const std::set<NodeId>& moving = document.selection().nodes;
        const QPointF origin = toPoint(document.positionOf(pressed_));
        const QPointF shift = view_.aligned(origin + point - start_, moving) - origin;
        for (const NodeId id : moving)
            moved_[id] = toPosition(toPoint(document.positionOf(id)) + shift);
        view_.canvas().previewPositions(moved_);
    }

    void finish(bool wasDragged) override {
        if (wasDragged)
            moveNodes(view_.document(), moved_);
        else
            view_.document().select({{pressed_}});
    }

private:
    CanvasView& view_;
    NodeId pressed_;
    QPointF start_;
    Positions moved_;
};

class MoveNoteGesture : public Gesture {
public:
    MoveNoteGesture(CanvasView& view, NoteId id, QPointF start)
        : view_(view),
          id_(id),
          note_(view.document().model().notes.at(id)),
          grip_(start - toPoint(note_.position)) {}

    void move(QPointF point) override {
        note_.position = toPosition(point - grip_);
        view_.canvas().previewPosition(id_, note_.position);
    }

    void finish(bool /*wasDragged*/) override { changeNote(view_.document(), id_, note_); }

private:
    CanvasView& view_;
    NoteId id_;
    Note note_;
    QPointF grip_;
};

/// Adds the nodes in a box to the selection.
class BoxGesture : public Gesture {
public:
    BoxGesture(CanvasView& view, QPointF start)
        : view_(view), box_(start, start), before_(view.document().selection().nodes) {}

    void move(QPointF point) override {
        box_.setBottomRight(point);
        Selection selection{before_};
        for (const NodeItem* item : view_.canvas().nodesIn(box_.normalized()))
            selection.nodes.insert(item->id());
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

} // namespace

std::unique_ptr<Gesture> beginGesture(CanvasView& view, QPointF point, Qt::MouseButton button,
                                      Qt::KeyboardModifiers modifiers) {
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
        return std::make_unique<MoveNoteGesture>(view, item->id(), point);
    }
    const std::optional<Inlet> wire = view.canvas().wireAt(point, wireReachPixels / view.zoom());
    if (wire)
        document.select({.wire = wire});
    return std::make_unique<PanGesture>(view, point, !wire);
}

} // namespace ty::ui
