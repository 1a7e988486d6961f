#include "widgets/tensors/plane_viewport.h"

namespace ty::ui {
namespace {

/// Wide enough for an element's value to be written in it.
constexpr double closestZoom = 52;

} // namespace

void PlaneViewport::setPlane(std::int64_t rows, std::int64_t columns) {
    plane_ = QSizeF(static_cast<double>(columns), static_cast<double>(rows)).expandedTo({1, 1});
}

void PlaneViewport::setArea(const QRectF& area) { area_ = {area.topLeft(), area.size().expandedTo({1, 1})}; }

QSizeF PlaneViewport::fittedElement() const {
    constexpr double largest = 72;
    const QSizeF filling(area_.width() / plane_.width(), area_.height() / plane_.height());
    if (plane_.height() == 1)
        return {std::min(filling.width(), largest), filling.height()};
    const double side = std::min({filling.width(), filling.height(), largest});
    const bool isOblong = plane_.width() > 2 * plane_.height() || plane_.height() > 2 * plane_.width();
    return isOblong ? filling.boundedTo({largest, largest}) : QSizeF(side, side);
}

QSizeF PlaneViewport::element() const {
    return fittedElement().expandedTo({zoom_, plane_.height() == 1 ? 0 : zoom_});
}

QPointF PlaneViewport::centre() const {
    const auto along = [](double wanted, double size, double inView) {
        return inView >= size ? size / 2 : std::clamp(wanted, inView / 2, size - inView / 2);
    };
    return {along(centre_.x(), plane_.width(), area_.width() / element().width()),
            along(centre_.y(), plane_.height(), area_.height() / element().height())};
}

PlanePlacement PlaneViewport::placement() const {
    const QSizeF size = element();
    const QPointF origin =
        area_.center() - QPointF(centre().x() * size.width(), centre().y() * size.height());
    const QRectF whole(origin, QSizeF(plane_.width() * size.width(), plane_.height() * size.height()));
    return {origin, size, whole & area_};
}

void PlaneViewport::zoomBy(double factor, QPointF anchor) {
    const auto fromCentre = [&] {
        const QPointF pixels = anchor - area_.center();
        return QPointF(pixels.x() / element().width(), pixels.y() / element().height());
    };
    const QPointF held = centre() + fromCentre();
    const double fitted = std::min(fittedElement().width(), fittedElement().height());
    zoom_ = std::min(std::max(zoom_, fitted) * factor, closestZoom);
    if (zoom_ <= fitted)
        fit();
    centre_ = held - fromCentre();
}

void PlaneViewport::panBy(QPointF pixels) {
    centre_ = centre() - QPointF(pixels.x() / element().width(), pixels.y() / element().height());
}

void PlaneViewport::zoomTo(std::int64_t row, std::int64_t column) {
    zoom_ = closestZoom;
    centre_ = {static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5};
}

} // namespace ty::ui
