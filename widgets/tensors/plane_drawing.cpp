#include "widgets/tensors/plane_drawing.h"

#include "engine/inspect/tensor_elements.h"
#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <bit>
#include <cmath>

namespace ty::ui {
namespace {

QSizeF cellSizeOf(const PlaneWindow& window, const PlanePlacement& placement) {
    return {placement.element.width() * static_cast<double>(window.columns.block),
            placement.element.height() * static_cast<double>(window.rows.block)};
}

/// Converts a pixel position to cells, counted from the window's top left corner.
QPointF toWindowCells(const PlaneWindow& window, const PlanePlacement& placement, QPointF point) {
    const QSizeF cell = cellSizeOf(window, placement);
    return {(point.x() - placement.origin.x()) / cell.width() - static_cast<double>(window.columns.firstCell),
            (point.y() - placement.origin.y()) / cell.height() - static_cast<double>(window.rows.firstCell)};
}

} // namespace

std::int64_t blockFor(double pixelsPerElement) {
    constexpr std::uint64_t largestOddBlock = 3;
    const auto block = static_cast<std::uint64_t>(
        std::clamp(std::ceil(1 / pixelsPerElement), 1.0, static_cast<double>(maxElements)));
    return static_cast<std::int64_t>(block > largestOddBlock ? std::bit_ceil(block) : block);
}

PlaneWindow withinCellLimit(PlaneWindow window) {
    while (window.cellCount() > PlaneWindow::maxCells &&
           window.rows.cellCount * window.columns.cellCount > 4) {
        for (PlaneAxis* axis : {&window.rows, &window.columns}) {
            if (axis->cellCount == 1)
                continue;
            axis->cellCount = (axis->firstCell + axis->cellCount + 1) / 2 - axis->firstCell / 2;
            axis->firstCell /= 2;
            axis->block *= 2;
        }
    }
    return window;
}

ColourRange ColourRange::of(const TensorStatistics& statistics) {
    return {std::fmin(statistics.min, 0), std::fmax(statistics.max, 0)};
}

ColourRange ColourRange::ofPlanes(const Planes& planes, std::int64_t first, std::int64_t count) {
    const std::int64_t area = planes.window.rows.cellCount * planes.window.columns.cellCount;
    ColourRange range;
    forEachChunk(planes.values, first * area, 1, count * area,
                 [&](std::span<const double> chunk, std::int64_t) {
                     for (const double value : chunk)
                         range.include(value);
                 });
    return range;
}

void ColourRange::include(double value) {
    if (std::isfinite(value))
        *this = {std::min(low, value), std::max(high, value)};
}

PlanePlacement PlanePlacement::filling(const QRectF& frame, const PlaneWindow& window) {
    return {frame.topLeft(),
            {frame.width() / static_cast<double>(window.columns.size),
             frame.height() / static_cast<double>(window.rows.size)},
            frame};
}

QRectF PlanePlacement::boxOf(const PlaneWindow& window, std::int64_t cell) const {
    const QSizeF size = cellSizeOf(window, *this);
    const std::int64_t row = window.rows.firstCell + cell / window.columns.cellCount;
    const std::int64_t column = window.columns.firstCell + cell % window.columns.cellCount;
    return {origin +
                QPointF(static_cast<double>(column) * size.width(), static_cast<double>(row) * size.height()),
            size};
}

std::optional<std::int64_t> PlanePlacement::cellAt(const PlaneWindow& window, QPointF point) const {
    if (!frame.contains(point))
        return std::nullopt;
    const QPointF place = toWindowCells(window, *this, point);
    const auto row = static_cast<std::int64_t>(std::floor(place.y()));
    const auto column = static_cast<std::int64_t>(std::floor(place.x()));
    if (row < 0 || row >= window.rows.cellCount || column < 0 || column >= window.columns.cellCount)
        return std::nullopt;
    return row * window.columns.cellCount + column;
}

void drawCells(QPainter& painter, const QImage& image, const PlaneWindow& window,
               const PlanePlacement& placement) {
    // Far into a zoom, the whole image would be larger than QPainter's coordinates can hold.
    const std::int64_t lastCell = window.rows.cellCount * window.columns.cellCount - 1;
    const QRectF target = (placement.boxOf(window, 0) | placement.boxOf(window, lastCell)) & placement.frame;
    if (!target.isEmpty())
        painter.drawImage(target, image,
                          QRectF(toWindowCells(window, placement, target.topLeft()),
                                 toWindowCells(window, placement, target.bottomRight())));
}

void ringNonFinite(QPainter& painter, const Planes& planes, std::int64_t plane,
                   const PlanePlacement& placement) {
    constexpr std::size_t maxRings = 24;
    constexpr double radius = 5;
    const std::int64_t area = planes.window.rows.cellCount * planes.window.columns.cellCount;
    std::vector<std::int64_t> cells;
    forEachChunk(planes.values, plane * area, 1, area, [&](std::span<const double> chunk, std::int64_t done) {
        for (std::int64_t at = 0; at < std::ssize(chunk) && cells.size() <= maxRings; ++at) {
            if (!std::isfinite(chunk[at]))
                cells.push_back(done + at);
        }
    });
    if (cells.size() > maxRings)
        return; // This many are visible without rings, and ringing only some would mislead.
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().text, 1.5));
    for (const std::int64_t cell : cells) {
        if (const QRectF box = placement.boxOf(planes.window, cell) & placement.frame; !box.isEmpty())
            painter.drawEllipse(box.center(), radius, radius);
    }
    painter.restore();
}

void drawLegend(QPainter& painter, const QRectF& box, const ColourRange& range) {
    constexpr double thickness = 7;
    constexpr double gap = 4;
    constexpr double lineHeight = 12;
    constexpr int stops = 64;
    const bool isUpright = box.height() > box.width();
    const QString low = QString::number(range.low, 'g', 3);
    const QString high = QString::number(range.high, 'g', 3);
    const auto label = [&](const QRectF& place, const QString& text, Qt::Alignment alignment) {
        drawLine(painter, place, text, uiFont(10), theme().mutedText, alignment);
    };
    QRectF bar;
    if (isUpright) {
        bar = {box.left(), box.top() + lineHeight + 2, thickness, box.height() - 2 * (lineHeight + 2)};
        label({box.left(), box.top(), box.width(), lineHeight}, high, Qt::AlignLeft);
        label({box.left(), box.bottom() - lineHeight, box.width(), lineHeight}, low, Qt::AlignLeft);
        if (const double zero = range.high / 2 / (range.high / 2 - range.low / 2); zero > 0 && zero < 1)
            label({bar.right() + gap, bar.top() + zero * bar.height() - lineHeight / 2, 20, lineHeight}, "0",
                  Qt::AlignLeft);
    } else {
        const QFontMetricsF metrics(uiFont(10));
        bar = QRectF(
            QPointF(box.left() + metrics.horizontalAdvance(low) + gap, box.center().y() - thickness / 2),
            QPointF(box.right() - metrics.horizontalAdvance(high) - gap, box.center().y() + thickness / 2));
        label(box, low, Qt::AlignLeft);
        label(box, high, Qt::AlignRight);
    }
    QLinearGradient ramp(bar.bottomLeft(), isUpright ? bar.topLeft() : bar.bottomRight());
    for (int stop = 0; stop <= stops; ++stop) {
        const double fraction = stop / double{stops};
        ramp.setColorAt(fraction,
                        signedColour(std::lerp(range.low, range.high, fraction), range.magnitude()));
    }
    painter.fillRect(bar, ramp);
    painter.setPen(theme().line);
    painter.drawRect(bar.toRect());
}

} // namespace ty::ui
