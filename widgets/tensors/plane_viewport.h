#pragma once

#include "widgets/tensors/plane_drawing.h"

namespace ty::ui {

/// Which part of a plane is in view. An oblong plane is stretched to fill the area, and zooming enlarges its
/// narrower elements first, until they are square.
class PlaneViewport {
public:
    /// Both keep the zoom and the centre as far as they can.
    void setPlane(std::int64_t rows, std::int64_t columns);
    void setArea(const QRectF& area);

    PlanePlacement placement() const;
    bool isZoomed() const { return zoom_ > 0; }

    void fit() { zoom_ = 0; }

    /// What is at `anchor` stays there.
    void zoomBy(double factor, QPointF anchor);
    void panBy(QPointF pixels);

    /// As close as it goes.
    void zoomTo(std::int64_t row, std::int64_t column);

private:
    QSizeF fittedElement() const;
    QSizeF element() const;

    /// As near to `centre_` as leaves no gap at an edge.
    QPointF centre() const;

    QSizeF plane_{1, 1};
    QRectF area_{0, 0, 1, 1};
    double zoom_ = 0; ///< The least size of an element in pixels.
    QPointF centre_;  ///< In elements.
};

} // namespace ty::ui
