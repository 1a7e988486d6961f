#pragma once

#include "widgets/canvas/gestures.h"
#include "widgets/canvas/zoom_view.h"

#include <QThreadPool>

class QLabel;

namespace ty::ui {

class Minimap;

/// The graph editor. It turns input into gestures, and remembers each body's zoom and scroll position.
class CanvasView : public ZoomView {
    Q_OBJECT

public:
    CanvasView(Document& document, const LiveRun& live);

    Document& document() const { return document_; }
    CanvasScene& canvas() const { return *canvas_; }

    /// Zooms about the selected node if that is in view, and otherwise about the centre.
    void zoomBy(double factor) override;
    void fitToView() override;

    /// Fits the model, or shows its start if it is too long to read whole.
    void frameModel();

    /// Scrolls to a node, unless it can be seen already.
    void reveal(NodeId id);

    /// These follow the drag of a palette entry, and its release. A drop outside the canvas adds nothing.
    void previewDrop(const Operator* definition, QPoint globalPoint);
    void drop(const Operator& definition, QPoint globalPoint);

    /// Adds a node in a free place under the selected node, or else in the middle of the view.
    void addNearSelection(const Operator& definition);

    /// Opens the list of nodes to add: at the pointer if it has moved over the canvas since the selection
    /// changed, and otherwise at the selection.
    void offerNodes();

    /// The top left corner for new nodes when the user has not chosen a position, as in a paste.
    Position placeForNew() const;

    /// The wire into which a node dropped at this point would be inserted. It is highlighted during the drag.
    std::optional<InputRef> aimAtWire(QPointF point, const std::function<bool(InputRef)>& suits);

    /// Adds a note in a free place near the middle of the view.
    void addNote();

    /// Lays out the selected nodes, or the whole body, on another thread. An edit in the meantime cancels it.
    void arrange();

    /// Shows a message over the canvas for a few seconds. Empty text removes it.
    void showNotice(const QString& text, bool isRefusal = false);

    /// portNear() includes hidden gate ports, on which a wire can be dropped. A drag can start only from a
    /// visible port.
    std::optional<PortHit> portNear(QPointF point) const;
    std::optional<PortHit> visiblePortNear(QPointF point) const;

    /// Snaps a node's top left corner into line with a nearby node that is not in `ignored`.
    QPointF aligned(QPointF topLeft, const std::set<NodeId>& ignored = {}) const;

    /// The node under a point of the screen.
    std::optional<NodeId> nodeUnder(QPoint globalPoint) const;

signals:
    /// Asks for the selection's context menu, after a right click or the menu key.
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
    /// The last mouse position. A change of selection clears it, since the user may be at the keyboard.
    std::optional<QPoint> pointer_;

    /// The zoom and centre with which each body was last shown.
    std::map<NodeId, std::pair<double, QPointF>> places_;
    NodeId shownScope_ = topLevel;
    std::int64_t generation_ = 0; ///< Counts document changes, to detect a stale background layout.
    QThreadPool layoutThread_;
};

} // namespace ty::ui
