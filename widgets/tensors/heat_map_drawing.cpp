#include "widgets/tensors/heat_map_drawing.h"

#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

/// Calls `visit(index, pixel)` for each tick between the pixels `from` and `to`. Ticks are at round indices,
/// at least `spacing` pixels apart.
template <class Visit>
void forEachTick(double from, double to, double origin, double elementPixels, double spacing,
                 const Visit& visit) {
    std::int64_t step = 1;
    for (int index = 0; static_cast<double>(step) * elementPixels < spacing; ++index)
        step = index % 3 == 1 ? step / 2 * 5 : step * 2; // 1, 2, 5, 10, 20, …
    for (auto index = static_cast<std::int64_t>((from - origin) / elementPixels) / step * step;;
         index += step) {
        const double pixel = origin + (static_cast<double>(index) + 0.5) * elementPixels;
        if (pixel > to)
            return;
        if (pixel >= from)
            visit(index, pixel);
    }
}

/// Calls `visit(cell, box)` for each cell that is visible in the frame.
template <class Visit>
void forEachCellInView(const PlaneWindow& window, const PlanePlacement& placement, const Visit& visit) {
    const QRectF corner = placement.boxOf(window, 0);
    const QRectF frame = placement.frame.translated(-corner.topLeft());
    const auto within = [](double cells, const PlaneAxis& axis) {
        return std::clamp<std::int64_t>(static_cast<std::int64_t>(cells), 0, axis.cellCount);
    };
    const std::int64_t endRow = within(std::ceil(frame.bottom() / corner.height()), window.rows);
    const std::int64_t firstColumn = within(frame.left() / corner.width(), window.columns);
    const std::int64_t endColumn = within(std::ceil(frame.right() / corner.width()), window.columns);
    for (std::int64_t row = within(frame.top() / corner.height(), window.rows); row < endRow; ++row) {
        for (std::int64_t column = firstColumn; column < endColumn; ++column)
            visit(row * window.columns.cellCount + column,
                  corner.translated(static_cast<double>(column) * corner.width(),
                                    static_cast<double>(row) * corner.height()));
    }
}

bool hasRoomForValues(const PlaneWindow& window, const PlanePlacement& placement) {
    return window.rows.block * window.columns.block == 1 && placement.element.width() >= 44 &&
           placement.element.height() >= 14;
}

QString shortValue(const Tensor& values, std::int64_t cell) {
    const double value = values.at(cell);
    if (std::isnan(value))
        return "NaN";
    const bool isShortAndWhole = value == std::floor(value) && std::abs(value) < 1e6;
    return QString::number(value, 'g', isShortAndWhole ? 6 : std::abs(value) < 1e-3 ? 2 : 3);
}

QString tickText(const TickedAxis& axis, std::int64_t index) {
    return axis.names && index < std::ssize(*axis.names) ? toQt((*axis.names)[index]).replace('\n', "⏎")
                                                         : QString::number(index);
}

} // namespace

double widthOfTicks(const TickedAxis& rows) {
    constexpr double widestName = 64;
    constexpr std::size_t mostNamesMeasured = 256;
    const QFontMetricsF metrics(uiFont(10));
    double width = metrics.horizontalAdvance(QString::number(rows.size - 1));
    for (std::size_t index = 0; rows.names && index < std::min(rows.names->size(), mostNamesMeasured);
         ++index)
        width = std::max(width,
                         std::min(metrics.horizontalAdvance(tickText(rows, static_cast<std::int64_t>(index))),
                                  widestName));
    return std::ceil(width) + 7;
}

double heightOfTicks(const TickedAxis& columns) { return columns.names ? widthOfTicks(columns) : 15; }

void drawTicks(QPainter& painter, const PlanePlacement& placement, const TickedAxis& rows,
               const TickedAxis& columns) {
    constexpr double nameSpacing = 10;
    const auto& [origin, element, frame] = placement;
    const auto label = [&](const QRectF& box, const QString& text, Qt::Alignment alignment) {
        drawLine(painter, box, text, uiFont(10), theme().mutedText, alignment);
    };
    if (rows.size > 1) {
        forEachTick(frame.top(), frame.bottom(), origin.y(), element.height(), rows.names ? nameSpacing : 20,
                    [&](std::int64_t row, double y) {
                        painter.fillRect(QRectF(frame.left() - 3, y, 3, 1), theme().strongLine);
                        label({0, std::max(y - 6, 0.0), frame.left() - 5, 12}, tickText(rows, row),
                              Qt::AlignRight);
                    });
    }
    const double room = widthOfTicks(columns);
    forEachTick(frame.left(), frame.right(), origin.x(), element.width(),
                columns.names ? nameSpacing : room + 10, [&](std::int64_t column, double x) {
                    painter.fillRect(QRectF(x, frame.bottom(), 1, 3), theme().strongLine);
                    if (columns.names) { // Names stand upright, so that each column can have one.
                        painter.setTransform(QTransform::fromTranslate(x, frame.bottom() + room).rotate(-90));
                        label({0, -6, room - 5, 12}, tickText(columns, column), Qt::AlignRight);
                        painter.resetTransform();
                        return;
                    }
                    const bool isAtEdge = x < room / 2 && column == 0;
                    label({isAtEdge ? std::max(x - 3, 0.0) : x - room / 2, frame.bottom() + 3, room, 12},
                          tickText(columns, column), isAtEdge ? Qt::AlignLeft : Qt::AlignHCenter);
                });
}

ColourRange rangeInView(const Planes& planes, const PlanePlacement& placement) {
    ColourRange range;
    forEachCellInView(planes.window, placement,
                      [&](std::int64_t cell, const QRectF&) { range.include(planes.values.at(cell)); });
    return range;
}

void drawBars(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
              const ColourRange& range) {
    // Matches the margins of the legend's colour bar, so that the legend serves as the y axis.
    constexpr double lineHeight = 14;
    const QRectF plot = placement.frame.adjusted(0, lineHeight, 0, -lineHeight);
    const auto levelOf = [&](double value) {
        const double span = range.high / 2 - range.low / 2;
        return plot.bottom() - plot.height() * (span > 0 ? (value / 2 - range.low / 2) / span : 0);
    };
    painter.fillRect(QRectF(plot.left(), levelOf(0), plot.width(), 1), theme().strongLine);
    forEachCellInView(planes.window, placement, [&](std::int64_t cell, const QRectF& box) {
        const double value = planes.values.at(cell);
        const bool isFinite = std::isfinite(value);
        const double top = isFinite ? levelOf(std::max(value, 0.0)) : plot.top();
        const double bottom = isFinite ? levelOf(std::min(value, 0.0)) : plot.bottom();
        const QRectF bar(QPointF(std::round(box.left()), top),
                         QPointF(std::round(box.right()) - 1, bottom + 1));
        painter.fillRect(bar & placement.frame, value == 0
                                                    ? theme().strongLine
                                                    : signedColour(value, isFinite ? std::abs(value) : 0));
        if (hasRoomForValues(planes.window, placement))
            drawLine(painter, {box.left(), value < 0 ? bottom : top - lineHeight, box.width(), lineHeight},
                     shortValue(planes.values, cell), uiFont(10), theme().text, Qt::AlignHCenter);
    });
}

bool drawCellValues(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
                    const ColourRange& range) {
    if (!hasRoomForValues(planes.window, placement))
        return false;
    painter.setFont(uiFont(10));
    forEachCellInView(planes.window, placement, [&](std::int64_t cell, const QRectF& box) {
        const bool isLight = qGray(signedColour(planes.values.at(cell), range.magnitude()).rgb()) > 128;
        painter.setPen(isLight ? Qt::black : Qt::white);
        painter.drawText(box, Qt::AlignCenter, shortValue(planes.values, cell));
    });
    return true;
}

void outlineElement(QPainter& painter, const Planes& planes, const PlanePlacement& placement,
                    std::int64_t offset) {
    const auto& [starts, rows, columns, keepsPeaks] = planes.window;
    const std::int64_t row = offset / rows.stride % rows.size / rows.block - rows.firstCell;
    const std::int64_t column = offset / columns.stride % columns.size / columns.block - columns.firstCell;
    const std::int64_t cell = row * columns.cellCount + column;
    if (cell < 0 || cell >= planes.window.cellCount() || planes.indexOf(cell) != offset)
        return;
    painter.setPen(QPen(theme().text, 2));
    painter.drawRect(placement.boxOf(planes.window, cell) & placement.frame);
}

} // namespace ty::ui
