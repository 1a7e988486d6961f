#include "widgets/canvas/minimap.h"

#include "widgets/canvas/canvas_view.h"
#include "widgets/charts/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace ty::ui {

Minimap::Minimap(CanvasView& view) : QWidget(&view), view_(view) {
    resize(86, 128);
    setCursor(Qt::PointingHandCursor);
    setAccessibleName("Minimap");
    hide();
}

void Minimap::refresh() {
    const QRectF bounds = view_.canvas().graphBounds();
    move(view_.width() - width() - 12, view_.height() - height() - 12);
    setVisible(!bounds.isEmpty() && !view_.visibleArea().contains(bounds));
    update();
}

/// A long graph is squeezed more in height than in width, or it would be a hairline.
QTransform Minimap::fromScene() const {
    const QRectF bounds = view_.canvas().graphBounds();
    const double scaleX = std::min((width() - 16) / bounds.width(), 0.1);
    const double scaleY = std::min((height() - 16) / bounds.height(), 0.1);
    return QTransform()
        .translate(width() / 2.0, height() / 2.0)
        .scale(scaleX, scaleY)
        .translate(-bounds.center().x(), -bounds.center().y());
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().line);
    painter.setBrush(theme().panel);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5);
    const QTransform transform = fromScene();
    const Document& document = view_.document();
    // In a long graph a node is thinner than a pixel, so the hot ones are drawn last, and no thinner.
    std::vector<NodeId> ids = document.graph().childrenOf(document.scope());
    const auto heatOf = [this](NodeId id) { return view_.canvas().nodeItem(id).face().heatPercent; };
    std::ranges::stable_sort(ids, {}, heatOf);
    for (const NodeId id : ids) {
        QRectF box = transform.mapRect(nodeRect(toPoint(document.positionOf(id))));
        box.setHeight(std::max(box.height(), 1.0));
        painter.fillRect(box, document.selection().nodes.contains(id)
                                  ? theme().accent
                                  : mix(theme().faintText, theme().heat, heatOf(id) / 100.0));
    }
    painter.setPen(theme().accent);
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(transform.mapRect(view_.visibleArea()) & QRectF(rect()).adjusted(3.5, 3.5, -3.5, -3.5));
}

void Minimap::mousePressEvent(QMouseEvent* event) { mouseMoveEvent(event); }

void Minimap::mouseMoveEvent(QMouseEvent* event) {
    view_.lookAt(fromScene().inverted().map(event->position()));
}

} // namespace ty::ui
