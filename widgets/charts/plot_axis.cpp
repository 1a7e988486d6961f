#include "widgets/charts/plot_axis.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

/// A tolerance, so that floating-point error does not push a round value past a floor or a ceiling.
constexpr double tickSlack = 1e-9;

double roundPitchFrom(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    for (const double multiple : {1, 2, 5}) {
        if (multiple * power >= least)
            return multiple * power;
    }
    return 10 * power;
}

QColor gridColour() { return mix(theme().panel, theme().line, 0.6); }

} // namespace

double PlotAxis::pixelOf(double value) const {
    const double fraction =
        isLogarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
    return lowPixel + fraction * (highPixel - lowPixel);
}

double PlotAxis::valueAt(double pixel) const {
    const double fraction = (pixel - lowPixel) / (highPixel - lowPixel);
    return isLogarithmic ? low * std::pow(high / low, fraction) : low + fraction * (high - low);
}

std::vector<double> PlotAxis::ticks(double leastPitch) const {
    const double first = isLogarithmic ? std::log10(low) : low;
    const double last = isLogarithmic ? std::log10(high) : high;
    const double least = (last - first) * leastPitch / std::abs(highPixel - lowPixel);
    if (!std::isfinite(least) || least <= 0)
        return {};
    const double pitch = isLogarithmic ? std::ceil(least) : roundPitchFrom(least);
    std::vector<double> values;
    for (std::int64_t count = std::llround(std::ceil(first / pitch - tickSlack));
         static_cast<double>(count) <= last / pitch + tickSlack; ++count) {
        const double place = static_cast<double>(count) * pitch;
        values.push_back(isLogarithmic ? std::pow(10, place) : place);
    }
    return values;
}

QString formatTick(double value, const QString& unit) {
    constexpr std::array prefixes{"n", "µ", "m", "", "k", "M", "G", "T"};
    if (value <= 0)
        return "0";
    const int thousands = std::clamp(static_cast<int>(std::floor(std::log10(value) / 3 + tickSlack)), -3, 4);
    return QString::number(value / std::pow(1000, thousands), 'g', 10) + " " + prefixes.at(thousands + 3) +
           unit;
}

void drawBottomAxis(QPainter& painter, const QRectF& area, const PlotAxis& axis, const TickFormat& format) {
    constexpr double pitch = 56;
    for (const double tick : axis.ticks(pitch)) {
        const double x = std::round(axis.pixelOf(tick));
        painter.fillRect(QRectF(x, area.top(), 1, area.height()), gridColour());
        // A label near the right edge is right-aligned, so that it stays inside the widget.
        const bool isAtEnd = x > area.right() - 12;
        drawLine(painter, QRectF(x - (isAtEnd ? 76 : 40), area.bottom() + 1, 80, 15), format(tick),
                 uiFont(11), theme().faintText, isAtEnd ? Qt::AlignRight : Qt::AlignHCenter);
    }
}

void drawLeftAxis(QPainter& painter, const QRectF& area, const PlotAxis& axis, const TickFormat& format) {
    constexpr double pitch = 22;
    for (const double tick : axis.ticks(pitch)) {
        const double y = std::round(axis.pixelOf(tick));
        painter.fillRect(QRectF(area.left(), y, area.width(), 1), gridColour());
        drawLine(painter, QRectF(0, y - 8, area.left() - 6, 16), format(tick), uiFont(11), theme().faintText,
                 Qt::AlignRight);
    }
}

} // namespace ty::ui
