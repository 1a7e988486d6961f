#include "widgets/canvas/minimap.h"

#include "widgets/canvas/canvas_view.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace ty::ui {

Minimap::Minimap(CanvasView& view, const Document& document)
    : QWidget(&view), view_(view), redraw_(document, [this, &document] {
          drawGraph();
          if (document.isLarge())
              update();
      }) {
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

void Minimap::drawGraph() {
    graph_ = QPixmap(size() * devicePixelRatio());
    graph_.setDevicePixelRatio(devicePixelRatio());
    graph_.fill(Qt::transparent);
    QPainter painter(&graph_);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().line);
    painter.setBrush(theme().panel);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5);
    painter.setRenderHint(QPainter::Antialiasing, false);

    // In a long graph many nodes share a pixel, which goes to the one that stands out most.
    const QTransform transform = fromScene();
    const std::vector<QRgb>& patches = view_.canvas().patches();
    const auto saliency = [accent = theme().accent.rgb()](QRgb colour) {
        return colour == accent ? 256 : qRed(colour) - qBlue(colour);
    };
    std::map<std::pair<int, int>, QRgb> spots;
    for (const auto& [id, topLeft] : view_.canvas().map().places()) {
        const QPoint pixel = transform.map(topLeft);
        QRgb& colour = spots.try_emplace({pixel.y(), pixel.x()}, patches[indexOf(id)]).first->second;
        colour = std::ranges::max(colour, patches[indexOf(id)], {}, saliency);
    }
    const QSize size = transform.mapRect(nodeRect()).size().toSize().expandedTo({1, 1});
    for (const auto& [pixel, colour] : spots)
        painter.fillRect(QRect({pixel.second, pixel.first}, size), QColor(colour));
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
    if (const std::int64_t revision = view_.canvas().revision();
        !redraw_.isPending() && std::exchange(drawnRevision_, revision) != revision)
        redraw_.request();
    QPainter painter(this);
    painter.drawPixmap(0, 0, graph_);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().accent);
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(fromScene().mapRect(view_.visibleArea()) &
                     QRectF(rect()).adjusted(3.5, 3.5, -3.5, -3.5));
}

void Minimap::mousePressEvent(QMouseEvent* event) { mouseMoveEvent(event); }

void Minimap::mouseMoveEvent(QMouseEvent* event) {
    view_.centreOn(fromScene().inverted().map(event->position()));
}

} // namespace ty::ui
