#pragma once

#include <QString>
#include <functional>
#include <vector>

class QPainter;
class QRectF;

namespace ty::ui {

/// Maps values onto pixels along one side of a plot.
struct PlotAxis {
    double low = 0;
    double high = 1;
    double lowPixel = 0;
    double highPixel = 1;
    bool isLogarithmic = false;

    double pixelOf(double value) const;
    double valueAt(double pixel) const;

    /// Round values within the range, at least `leastPitch` pixels apart. They are powers of ten on a
    /// logarithmic axis, and otherwise spaced by 1, 2 or 5 times a power of ten.
    std::vector<double> ticks(double leastPitch) const;
};

/// Formats a tick with an SI prefix and no trailing zeros: 0.0025 and "s" give "2.5 ms".
QString formatTick(double value, const QString& unit);

using TickFormat = std::function<QString(double)>;

/// Draws a line across `area` at each tick, with its label under the area.
void drawBottomAxis(QPainter& painter, const QRectF& area, const PlotAxis& axis, const TickFormat& format);

/// Like drawBottomAxis(), with the labels to the left of the area.
void drawLeftAxis(QPainter& painter, const QRectF& area, const PlotAxis& axis, const TickFormat& format);

} // namespace ty::ui
