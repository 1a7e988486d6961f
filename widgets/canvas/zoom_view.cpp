#include "widgets/canvas/zoom_view.h"

#include "widgets/canvas/geometry.h"

#include <QScrollBar>
#include <QWheelEvent>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double minZoom = 0.0002;
constexpr double maxZoom = 3;
constexpr double zoomPerNotch = 1.2;

} // namespace

ZoomView::ZoomView() {
    setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing | QPainter::SmoothPixmapTransform);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setTransformationAnchor(NoAnchor);
    setAcceptDrops(false); // The main window handles dropped files.
    viewport()->setAcceptDrops(false);
}

void ZoomView::setZoom(double zoom) {
    zoom = std::clamp(zoom, minZoom, maxZoom);
    setTransform(QTransform::fromScale(zoom, zoom));
    emit visibleAreaChanged();
}

void ZoomView::zoomAround(QPoint pixel, double factor) {
    const QPointF fixed = mapToScene(pixel);
    setZoom(zoom() * factor);
    panBy(pixel - mapFromScene(fixed));
}

void ZoomView::zoomBy(double factor) { zoomAround(viewport()->rect().center(), factor); }

void ZoomView::panBy(QPoint pixels) {
    isViewSetByUser_ = true;
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() - pixels.x());
    verticalScrollBar()->setValue(verticalScrollBar()->value() - pixels.y());
}

void ZoomView::centreOn(QPointF point) {
    isViewSetByUser_ = true;
    centerOn(point);
}

void ZoomView::revealArea(const QRectF& area) {
    if (zoom() >= detailZoom && visibleArea().contains(area))
        return;
    setZoom(zoom() < detailZoom ? 1 : zoom());
    centreOn(area.center());
}

void ZoomView::fitArea(const QRectF& area) {
    setZoom(std::min({viewport()->width() / area.width(), viewport()->height() / area.height(), 1.0}));
    centerOn(area.center());
}

bool ZoomView::viewportEvent(QEvent* event) {
    const auto* pinch = dynamic_cast<QNativeGestureEvent*>(event);
    if (!pinch || pinch->gestureType() != Qt::ZoomNativeGesture)
        return QGraphicsView::viewportEvent(event);
    zoomAround(pinch->position().toPoint(), 1 + pinch->value());
    return true;
}

/// A wheel zooms, or scrolls with Shift. A trackpad scrolls, or zooms with Ctrl.
void ZoomView::wheelEvent(QWheelEvent* event) {
    const bool isTrackpad = event->deviceType() == QInputDevice::DeviceType::TouchPad;
    const bool scrolls = isTrackpad ? !event->modifiers().testFlag(Qt::ControlModifier)
                                    : event->modifiers().testFlag(Qt::ShiftModifier);
    if (scrolls || event->angleDelta().y() == 0)
        panBy(event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta());
    else
        zoomAround(event->position().toPoint(), std::pow(zoomPerNotch, event->angleDelta().y() / 120.0));
}

void ZoomView::resizeEvent(QResizeEvent* event) {
    QGraphicsView::resizeEvent(event);
    // What was in the middle stays there when a workspace brings other panels.
    if (event->oldSize().isValid())
        horizontalScrollBar()->setValue(horizontalScrollBar()->value() + event->oldSize().width() / 2 -
                                        event->size().width() / 2);
    emit visibleAreaChanged();
}

void ZoomView::scrollContentsBy(int dx, int dy) {
    QGraphicsView::scrollContentsBy(dx, dy);
    emit visibleAreaChanged();
}

} // namespace ty::ui
