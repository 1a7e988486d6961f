#pragma once

#include "widgets/tensors/plane_drawing.h"

namespace ty::ui {

/// Tracks the zoom and pan over a plane. An oblong plane is stretched to fill the area, and zooming first
/// enlarges the shorter side of its elements, until they are square.
class PlaneViewport {
public:
    /// setPlane() and setArea() keep the zoom and the centre as far as they can.
    void setPlane(std::int64_t rows, std::int64_t columns);
    void setArea(const QRectF& area);

    PlanePlacement placement() const;
    bool isZoomed() const { return zoom_ > 0; }

    void fit() { zoom_ = 0; }

    /// Zooms so that the element under the pixel `anchor` stays in place.
    void zoomBy(double factor, QPointF anchor);
    void panBy(QPointF pixels);

    /// Centres this element at the maximum zoom.
    void zoomTo(std::int64_t row, std::int64_t column);

private:
    QSizeF fittedElement() const;
    QSizeF element() const;

    /// Returns `centre_`, clamped so that no gap opens at an edge of the area.
    QPointF centre() const;

    QSizeF plane_{1, 1};
    QRectF area_{0, 0, 1, 1};
    double zoom_ = 0; ///< The minimum size of an element in pixels. 0 fits the whole plane.
    QPointF centre_;  ///< In elements.
};

} // namespace ty::ui
