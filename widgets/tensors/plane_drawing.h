#pragma once

#include "engine/inspect/tensor_digest.h"

#include <QRectF>

class QImage;
class QPainter;

/// What the pages that show planes have in common.
namespace ty::ui {

inline constexpr double captionHeight = 18;

/// The least block that leaves a cell at least a pixel wide. Large ones are powers of two, which the worker
/// can make from its overview.
std::int64_t blockFor(double pixelsPerElement);

/// With blocks as much larger as the bound on a digest's size demands.
PlaneWindow withinBound(PlaneWindow window);

/// The range of a signed colour scale. It includes zero.
struct ColourRange {
    double low = 0;
    double high = 0;

    static ColourRange of(const TensorStatistics& statistics);
    static ColourRange ofPlanes(const Planes& planes, std::int64_t first, std::int64_t count);
    void include(double value); ///< If it is finite.
    double magnitude() const { return std::max(-low, high); }
};

/// Where a whole plane's elements are on the screen, of which only `frame` is in view.
struct PlanePlacement {
    QPointF origin;
    QSizeF element;
    QRectF frame;

    static PlanePlacement filling(const QRectF& frame, const PlaneWindow& window);

    // Cells count row-major through one plane of the window.
    QRectF boxOf(const PlaneWindow& window, std::int64_t cell) const;
    std::optional<std::int64_t> cellAt(const PlaneWindow& window, QPointF point) const;
};

/// `image` has a pixel for each cell of one plane of the window.
void drawCells(QPainter& painter, const QImage& image, const PlaneWindow& window,
               const PlanePlacement& placement);

/// Rings the cells that are not finite if they are few, since one red pixel is easy to miss.
void ringNonFinite(QPainter& painter, const Planes& planes, std::int64_t plane,
                   const PlanePlacement& placement);

/// Upright if the box is higher than wide. The numbers are inside it too.
void drawLegend(QPainter& painter, const QRectF& box, const ColourRange& range);

} // namespace ty::ui
