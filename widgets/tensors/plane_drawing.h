#pragma once

#include "engine/inspect/tensor_digest.h"

#include <QRectF>

class QImage;
class QPainter;

/// Drawing code shared by the pages that show planes, which are 2-D slices of a tensor.
namespace ty::ui {

inline constexpr double captionHeight = 18;

/// The smallest PlaneAxis::block (elements per cell) that makes a cell at least a pixel wide. Blocks above 3
/// are rounded up to a power of two, which the worker can compute from its cached overview of the plane.
std::int64_t blockFor(double pixelsPerElement);

/// Doubles the window's block sizes until it fits within PlaneWindow::maxCells.
PlaneWindow withinCellLimit(PlaneWindow window);

/// The range of a signed colour scale. It includes zero.
struct ColourRange {
    double low = 0;
    double high = 0;

    static ColourRange of(const TensorStatistics& statistics);
    static ColourRange ofPlanes(const Planes& planes, std::int64_t first, std::int64_t count);
    void include(double value); ///< Ignores NaN and infinities.
    double magnitude() const { return std::max(-low, high); }
};

/// Maps a plane's elements to pixels. `origin` is the plane's top left corner, `element` is the size of one
/// element, and `frame` is the visible part.
struct PlanePlacement {
    QPointF origin;
    QSizeF element;
    QRectF frame;

    static PlanePlacement filling(const QRectF& frame, const PlaneWindow& window);

    // `cell` is a row-major index within one plane of the window.
    QRectF boxOf(const PlaneWindow& window, std::int64_t cell) const;
    std::optional<std::int64_t> cellAt(const PlaneWindow& window, QPointF point) const;
};

/// `image` has a pixel for each cell of one plane of the window.
void drawCells(QPainter& painter, const QImage& image, const PlaneWindow& window,
               const PlanePlacement& placement);

/// Rings the cells that are not finite if they are few, since one red pixel is easy to miss.
void ringNonFinite(QPainter& painter, const Planes& planes, std::int64_t plane,
                   const PlanePlacement& placement);

/// Draws the colour scale and its labels inside `box`. The scale is vertical if the box is taller than wide.
void drawLegend(QPainter& painter, const QRectF& box, const ColourRange& range);

} // namespace ty::ui
