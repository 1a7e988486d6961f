#include "widgets/canvas/canvas_view.h"

#include "engine/layout/layered_layout.h"
#include "widgets/canvas/breadcrumb.h"
#include "widgets/canvas/canvas_keys.h"
#include "widgets/canvas/minimap.h"
#include "widgets/canvas/node_offers.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/edits/arranging_edits.h"
#include "widgets/edits/edits.h"
#include "widgets/edits/layer_steps.h"
#include "widgets/edits/placement.h"
#include "widgets/edits/port_choice.h"

#include <QLabel>
#include <QMouseEvent>
#include <QToolTip>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double portReachPixels = 10;
constexpr double spliceReachPixels = 14;
constexpr double alignReachPixels = 7;
constexpr double breadcrumbRoom = 44;
constexpr int dragThresholdPixels = 4;
constexpr int noticeMs = 6'000;

/// A wire that passes the first column has its label on the left.
QRectF withFrameMargin(const QRectF& bounds) { return bounds.adjusted(-104, -22, 30, 22); }

} // namespace

CanvasView::CanvasView(Document& document, const LiveRun& live)
    : document_(document),
      canvas_(new CanvasScene(document, live, this)),
      minimap_(new Minimap(*this, document)),
      notice_(makeLabel()),
      preview_(new NodeItem(NodeId{})) {
    setScene(canvas_);
    setViewportUpdateMode(FullViewportUpdate);
    setAccessibleName("Canvas");
    setMinimumSize(440, 240);
    viewport()->setMouseTracking(true);

    new Breadcrumb(document, this);
    preview_->setZValue(3);
    preview_->setOpacity(0.85);
    preview_->setHighlighted(true);
    preview_->hide();
    canvas_->addItem(preview_);

    notice_->setParent(this);
    notice_->setObjectName("notice");
    notice_->setWordWrap(true);
    notice_->setAlignment(Qt::AlignCenter);
    notice_->setAttribute(Qt::WA_TransparentForMouseEvents);
    notice_->hide();
    noticeTimer_.setSingleShot(true);
    connect(&noticeTimer_, &QTimer::timeout, notice_, &QWidget::hide);

    connect(&document, &Document::noticed, this, [this](const QString& message) { showNotice(message); });
    connect(&document, &Document::refused, this, [this](const QString& reason) { showNotice(reason, true); });
    connect(&document, &Document::selectionChanged, minimap_, &Minimap::refresh);
    connect(this, &ZoomView::visibleAreaChanged, minimap_, &Minimap::refresh);
    connect(&live.store(), &ResultStore::updated, minimap_, &Minimap::refresh);
    connect(&document, &Document::selectionChanged, this, [this] { pointer_.reset(); });
    connect(&document, &Document::scopeChanged, this, &CanvasView::followScope);
    connect(&document, &Document::changed, this, [this](Change change) {
        ++generation_;
        endGesture(); // The gesture's nodes may be gone, as after an undo in mid-drag.
        setViewSetByUser(change != Change::Replaced);
        if (!isViewSetByUser()) {
            places_.clear();
            shownScope_ = topLevel;
            frameModel();
        }
        showNotice({}); // The notice was about the previous edit.
        minimap_->refresh();
        viewport()->update();
    });
}

void CanvasView::followScope() {
    endGesture();
    showNotice({});
    places_[std::exchange(shownScope_, document_.scope())] = {zoom(), visibleArea().center()};
    if (const auto place = places_.find(shownScope_); place != places_.end()) {
        setZoom(place->second.first);
        centreOn(place->second.second);
    } else {
        frameModel();
    }
}

void CanvasView::zoomBy(double factor) {
    const std::optional<NodeId> selected = document_.selection().soleNode();
    const QPoint middle = viewport()->rect().center();
    const QPoint node = selected ? mapFromScene(canvas_->nodeItem(*selected).body().center()) : middle;
    zoomAround(viewport()->rect().contains(node) ? node : middle, factor);
    if (selected && viewport()->rect().contains(node) && zoom() >= detailZoom)
        reveal(*selected);
}

void CanvasView::fitToView() {
    fitArea(withFrameMargin(canvas_->graphBounds())
                .adjusted(0, document_.scope() == topLevel ? 0 : -breadcrumbRoom, 0, 0));
}

void CanvasView::frameModel() {
    fitToView();
    const std::vector<NodeId>& order = document_.analysis().order;
    const auto first = std::ranges::find_if(order, [this](NodeId id) {
        return canvas_->shows(id) && !document_.graph().node(id).is("Constant");
    });
    constexpr double overviewZoom = 0.5; // The nodes' names can still be read.
    if (zoom() >= overviewZoom || first == order.end())
        return;
    setZoom(1);
    const QRectF area = withFrameMargin(canvas_->graphBounds());
    const double firstX = canvas_->nodeItem(*first).body().center().x();
    centerOn(area.width() <= viewport()->width() ? area.center().x() : firstX,
             area.top() + viewport()->height() / 2.0);
}

void CanvasView::reveal(NodeId id) { revealArea(canvas_->nodeItem(id).body()); }

std::optional<PortHit> CanvasView::portNear(QPointF point) const {
    return zoom() < detailZoom ? std::nullopt
                               : canvas_->portAt(point, std::min(portReachPixels / zoom(), nodeHeight / 3.0));
}

std::optional<PortHit> CanvasView::visiblePortNear(QPointF point) const {
    const std::optional<PortHit> port = portNear(point);
    return port && port->spot.isHidden && !canvas_->nodeItem(port->node).isHighlighted() ? std::nullopt
                                                                                         : port;
}

QPointF CanvasView::aligned(QPointF topLeft, const std::set<NodeId>& ignored) const {
    QPointF result = topLeft;
    QPointF reach(alignReachPixels / zoom(), alignReachPixels / zoom());
    for (const auto& [id, other] : canvas_->map().placesIn(
             nodeRect(topLeft).adjusted(-columnPitch, -2 * rowPitch, columnPitch, 2 * rowPitch))) {
        if (ignored.contains(id))
            continue;
        if (const double gap = std::abs(other.x() - topLeft.x()); gap < reach.x()) {
            reach.setX(gap);
            result.setX(other.x());
        }
        if (const double gap = std::abs(other.y() - topLeft.y()); gap < reach.y()) {
            reach.setY(gap);
            result.setY(other.y());
        }
    }
    return result;
}

std::optional<QPointF> CanvasView::dropPosition(QPoint globalPoint) const {
    const QPoint pixel = viewport()->mapFromGlobal(globalPoint);
    return viewport()->rect().contains(pixel)
               ? std::optional(aligned(mapToScene(pixel) - nodeRect().center()))
               : std::nullopt;
}

void CanvasView::previewDrop(const Operator* definition, QPoint globalPoint) {
    const std::optional<QPointF> position = definition ? dropPosition(globalPoint) : std::nullopt;
    if (position) {
        preview_->setFace(previewFace(*definition));
        preview_->setPos(*position);
    }
    aimAtWire(mapToScene(viewport()->mapFromGlobal(globalPoint)),
              [&](InputRef wire) { return position && wire.port != gatePort && canSplice(*definition); });
    if (preview_->isVisible() != position.has_value())
        viewport()->update(); // An empty canvas hides its hint while the preview shows.
    preview_->setVisible(position.has_value());
}

void CanvasView::drop(const Operator& definition, QPoint globalPoint) {
    previewDrop(&definition, globalPoint);
    const Attachment attachment =
        aimedWire_ ? attachmentInWire(document_.graph(), *aimedWire_) : Attachment();
    previewDrop(nullptr, {});
    if (const std::optional<QPointF> position = dropPosition(globalPoint)) {
        setFocus();
        document_.attempt([&] { placeNode(document_, definition, toPosition(*position), attachment); });
    }
}

std::optional<InputRef> CanvasView::aimAtWire(QPointF point, const std::function<bool(InputRef)>& suits) {
    std::optional<InputRef> wire = canvas_->wireAt(point, spliceReachPixels / zoom());
    if (wire && !suits(*wire))
        wire.reset();
    if (std::exchange(aimedWire_, wire) != wire)
        viewport()->update();
    return wire;
}

void CanvasView::addNearSelection(const Operator& definition) {
    const std::optional<NodeId> above = document_.selection().soleNode();
    const QPointF wanted = above ? canvas_->nodeItem(*above).pos() + QPointF(0, rowPitch)
                                 : visibleArea().center() - nodeRect().center();
    document_.attempt([&] {
        reveal(placeNode(document_, definition,
                         freePlace(document_.model(), document_.scope(), toPosition(wanted))));
    });
}

Position CanvasView::placeForNew() const {
    return toPosition(
        aligned((pointer_ ? mapToScene(*pointer_) : visibleArea().center()) - nodeRect().center()));
}

void CanvasView::offerNodes() {
    if (const std::optional<QPoint> pixel = pointer_; pixel && !canvas_->nodeAt(mapToScene(*pixel)))
        offerNodesAt(mapToScene(*pixel));
    else
        offerNewNodesAtSelection(*this);
}

void CanvasView::offerNodesAt(QPointF point) {
    const std::optional<InputRef> wire = canvas_->wireAt(point, wireReachPixels / zoom());
    offerNewNodes(*this, toPosition(aligned(point - nodeRect().center())),
                  wire && wire->port != gatePort ? attachmentInWire(document_.graph(), *wire) : Attachment());
}

void CanvasView::addNote() {
    QRectF box(visibleArea().center() - QPointF(noteWidth / 2.0, 0), QSizeF(noteWidth, 2 * rowPitch));
    while (!canvas_->nodesIn(box.adjusted(-8, -8, 8, 8)).empty() ||
           canvas_->noteAt(box.topLeft() + QPointF(1, 1)))
        box.translate(columnPitch / 4.0, 0);
    placeNote(document_, toPosition(box.topLeft()));
    if (!visibleArea().contains(box))
        centreOn(box.center());
}

void CanvasView::arrange() {
    const bool isWhole = document_.selection().nodes.size() < 2;
    layoutThread_.start([this, isWhole, model = document_.model(), scope = document_.scope(),
                         ids = document_.selection().nodes, begunAt = generation_] {
        const Positions positions = isWhole ? layOut(model.graph, scope) : layOutPart(model, ids);
        QMetaObject::invokeMethod(
            this,
            [=, this] {
                if (begunAt != generation_)
                    return;
                applyLayout(document_, positions);
                if (isWhole)
                    frameModel();
            },
            Qt::QueuedConnection);
    });
}

void CanvasView::showNotice(const QString& text, bool isRefusal) {
    notice_->setVisible(!text.isEmpty());
    if (text.isEmpty())
        return;
    notice_->setStyleSheet(
        QString("background: %1; border: 1px solid %2; border-radius: 6px; padding: 6px 10px")
            .arg(theme().control.name(), (isRefusal ? theme().error : theme().warning).name()));
    notice_->setText(text);
    placeOverlays();
    noticeTimer_.start(noticeMs);
}

void CanvasView::placeOverlays() {
    const int noticeWidth =
        std::min(width() - 24, notice_->fontMetrics().horizontalAdvance(notice_->text()) + 40);
    notice_->setGeometry((width() - noticeWidth) / 2,
                         document_.scope() == topLevel ? 12 : 12 + qRound(breadcrumbRoom), noticeWidth,
                         notice_->heightForWidth(noticeWidth));
    minimap_->refresh();
}

void CanvasView::mousePressEvent(QMouseEvent* event) {
    if (gesture_)
        return;
    gestureButton_ = event->button();
    pressedAt_ = event->pos();
    wasDragged_ = false;
    setViewSetByUser(true);
    gesture_ = beginGesture(*this, mapToScene(event->pos()), event->button(), event->modifiers());
}

void CanvasView::mouseDoubleClickEvent(QMouseEvent* event) {
    const QPointF point = mapToScene(event->pos());
    const NodeItem* item = canvas_->nodeAt(point);
    const bool isPlain = event->button() == Qt::LeftButton && event->modifiers() == Qt::NoModifier;
    if (isPlain && item && item->face().hasBody)
        goInside(document_, item->id());
    else if (isPlain && item && item->face().isPile)
        spreadInRow(document_, canvas_->map().bundleOf(item->id()));
    else if (isPlain && !item && !canvas_->noteAt(point) && !visiblePortNear(point))
        offerNodesAt(point);
    else
        mousePressEvent(event);
}

/// Tab opens the list of nodes to add instead of moving the focus. Shift+Tab still moves the focus.
bool CanvasView::event(QEvent* event) {
    if (event->type() == QEvent::StyleChange || event->type() == QEvent::PaletteChange)
        canvas_->followResults();
    const auto* key = event->type() == QEvent::KeyPress ? dynamic_cast<QKeyEvent*>(event) : nullptr;
    if (!key || key->key() != Qt::Key_Tab || key->modifiers() != Qt::NoModifier || gesture_)
        return ZoomView::event(event);
    offerNodes();
    return true;
}

void CanvasView::leaveEvent(QEvent* /*event*/) { pointer_.reset(); }

void CanvasView::mouseMoveEvent(QMouseEvent* event) {
    const QPointF point = mapToScene(event->pos());
    if (!gesture_) {
        pointer_ = event->pos();
        viewport()->setCursor(visiblePortNear(point) ? Qt::CrossCursor : Qt::ArrowCursor);
        return;
    }
    wasDragged_ = wasDragged_ || (event->pos() - pressedAt_).manhattanLength() >= dragThresholdPixels;
    // Keep the gesture alive during move(): changing the selection commits any text typed in the inspector,
    // and that edit ends the gesture.
    if (const std::shared_ptr<Gesture> held = gesture_; wasDragged_)
        held->move(point);
}

void CanvasView::mouseReleaseEvent(QMouseEvent* event) {
    if (!gesture_ || event->button() != gestureButton_)
        return;
    mouseMoveEvent(event);
    if (!gesture_)
        return;
    // Take the gesture out of gesture_ first, because its edit triggers endGesture(), which would destroy it.
    document_.attempt([this] { std::exchange(gesture_, nullptr)->finish(wasDragged_); });
    endGesture();
    pointer_ = event->pos();
    if (event->button() == Qt::RightButton && !wasDragged_) {
        selectAt(mapToScene(event->pos()));
        emit menuWanted(event->globalPosition().toPoint());
    }
}

/// A right drag pans, so a right click opens the menu from mouseReleaseEvent() instead.
void CanvasView::contextMenuEvent(QContextMenuEvent* event) {
    if (event->reason() != QContextMenuEvent::Mouse)
        emit menuWanted(viewport()->mapToGlobal(viewport()->rect().center()));
}

/// A click on one of several selected nodes keeps them all.
void CanvasView::selectAt(QPointF point) {
    const NodeItem* item = canvas_->nodeAt(point);
    if (!item)
        document_.select({.wire = canvas_->wireAt(point, wireReachPixels / zoom())});
    else if (!document_.selection().nodes.contains(item->id()))
        document_.select({{item->id()}});
}

std::optional<NodeId> CanvasView::nodeUnder(QPoint globalPoint) const {
    const QPoint pixel = viewport()->mapFromGlobal(globalPoint);
    const NodeItem* item = viewport()->rect().contains(pixel) ? canvas_->nodeAt(mapToScene(pixel)) : nullptr;
    return item ? std::optional(item->id()) : std::nullopt;
}

void CanvasView::endGesture() {
    gesture_.reset();
    aimedWire_.reset();
    canvas_->endPreview();
    viewport()->setCursor(Qt::ArrowCursor);
    viewport()->update();
}

void CanvasView::keyPressEvent(QKeyEvent* event) {
    if (!gesture_ && handleArrowKey(*this, *event))
        return;
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        emit settingsWanted();
    else if (event->key() != Qt::Key_Escape)
        QGraphicsView::keyPressEvent(event);
    else if (gesture_)
        endGesture();
    else if (document_.selection().isEmpty() && document_.scope() != topLevel)
        document_.enter(document_.graph().node(document_.scope()).parent);
    else
        document_.select({});
}

void CanvasView::resizeEvent(QResizeEvent* event) {
    ZoomView::resizeEvent(event);
    if (!isViewSetByUser())
        frameModel();
    placeOverlays();
}

bool CanvasView::viewportEvent(QEvent* event) {
    if (const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr) {
        const std::optional<PortHit> port = visiblePortNear(mapToScene(help->pos()));
        const NodeItem* item = canvas_->nodeAt(mapToScene(help->pos()));
        const QString ofNode = item ? item->toolTip() : QString();
        QToolTip::showText(help->globalPos(), port ? plainToolTip(port->spot.name) : ofNode, this);
        return true;
    }
    return ZoomView::viewportEvent(event);
}

void CanvasView::drawForeground(QPainter* painter, const QRectF& /*exposed*/) {
    if (aimedWire_)
        painter->strokePath(canvas_->wireItem(*aimedWire_).route().path, QPen(theme().accent, 3));
    if (gesture_)
        gesture_->paint(*painter);
    if (canvas_->graphBounds().isEmpty() && document_.scope() == topLevel && !preview_->isVisible()) {
        painter->save();
        painter->resetTransform();
        drawHint(*painter, viewport()->rect(),
                 "Press Tab or double-click to add an Input, drag one here from the list of layers,\nor drop "
                 "an ONNX model on the window.");
        painter->restore();
    }
}

} // namespace ty::ui
