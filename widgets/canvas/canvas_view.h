#pragma once

#include "widgets/canvas/gestures.h"
#include "widgets/canvas/zoom_view.h"

#include <QThreadPool>

class QLabel;

namespace ty::ui {

class Minimap;

/// Where the graph is edited. It turns input into gestures, and keeps the zoom and the place.
class CanvasView : public ZoomView {
    Q_OBJECT

public:
    CanvasView(Document& document, const LiveRun& live);

    Document& document() const { return document_; }
    CanvasScene& canvas() const { return *canvas_; }

    /// Keeps the selected node in sight, if it is.
    void zoomBy(double factor) override;
    void fitToView() override;

    /// Fits the model, or shows its start if it is too long to read whole.
    void frameModel();

    /// Scrolls to a node, unless it can be seen already.
    void reveal(NodeId id);

    /// While a palette entry is dragged, and when it is let go. Outside the canvas, nothing is added.
    void previewDrop(const Operator* definition, QPoint globalPoint);
    void drop(const Operator& definition, QPoint globalPoint);

    /// In a free place under the selected node, or else in the middle of the view.
    void addNearSelection(const Operator& definition);

    /// Offers nodes to add: at the pointer if that has just moved over the canvas, and else at the selection.
    void offerNodes();

    /// The top left corner for what is added without a place of its own.
    Position placeForNew() const;

    /// The wire that a node let go at this point would go into. It stays lit until the drag ends.
    std::optional<InputRef> aimAtWire(QPointF point, const std::function<bool(InputRef)>& suits);

    /// In a free place beside the graph, near the middle of the view.
    void addNote();

    /// Lays out the selected nodes, or the whole body, on another thread. An edit meanwhile calls it off.
    void arrange();

    /// A line over the canvas that fades by itself. Empty text removes it.
    void showNotice(const QString& text, bool isRefusal = false);

    /// A wire can be dropped on a gate that is not drawn, but only what is drawn can be gripped.
    std::optional<PortHit> portNear(QPointF point) const;
    std::optional<PortHit> visiblePortNear(QPointF point) const;

    /// A node's top left corner, drawn into line with a nearby node that is not one of `ignored`.
    QPointF aligned(QPointF topLeft, const std::set<NodeId>& ignored = {}) const;

    /// The node under a point of the screen.
    std::optional<NodeId> nodeUnder(QPoint globalPoint) const;

signals:
    /// For the selection, after a right click or the menu key.
    void menuWanted(QPoint globalPoint);
    void settingsWanted();

protected:
    void contextMenuEvent(QContextMenuEvent* event) override;
    bool event(QEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

    bool viewportEvent(QEvent* event) override;
    void drawForeground(QPainter* painter, const QRectF& exposed) override;

private:
    void selectAt(QPointF point);
    void offerNodesAt(QPointF point);
    void endGesture();
    void followScope();
    void placeOverlays();
    std::optional<QPointF> dropPosition(QPoint globalPoint) const;

    Document& document_;
    CanvasScene* canvas_;
    Minimap* minimap_;
    QLabel* notice_;
    QTimer noticeTimer_;
    NodeItem* preview_;

    std::shared_ptr<Gesture> gesture_;
    Qt::MouseButton gestureButton_ = Qt::NoButton;
    QPoint pressedAt_;
    bool wasDragged_ = false;
    std::optional<InputRef> aimedWire_;
    std::optional<QPoint> pointer_; ///< Forgotten when the selection changes, as it does from the keyboard.

    /// The zoom and centre that each body was left with.
    std::map<NodeId, std::pair<double, QPointF>> places_;
    NodeId shownScope_ = topLevel;
    std::int64_t generation_ = 0; ///< Counts the changes, so that a stale layout is known.
    QThreadPool layoutThread_;
};

} // namespace ty::ui
