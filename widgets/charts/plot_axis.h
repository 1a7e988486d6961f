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

    /// Round values within the range, at least `leastPitch` pixels apart: powers of ten on a logarithmic
    /// axis, and otherwise multiples of 1, 2 or 5 times one.
    std::vector<double> ticks(double leastPitch) const;
};

/// "2.5 ms" for 0.0025 and "s". It has all the digits that tell it from its neighbours, and no more.
QString formatTick(double value, const QString& unit);

using TickFormat = std::function<QString(double)>;

/// A line across `area` at each tick, with its label under the area.
void drawBottomAxis(QPainter& painter, const QRectF& area, const PlotAxis& axis, const TickFormat& format);

/// The same, with the labels on the area's left.
void drawLeftAxis(QPainter& painter, const QRectF& area, const PlotAxis& axis, const TickFormat& format);

} // namespace ty::ui
