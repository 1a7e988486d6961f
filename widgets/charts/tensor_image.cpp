#include "widgets/charts/tensor_image.h"

#include "engine/inspect/tensor_elements.h"
#include "engine/inspect/tensor_statistics.h"
#include "widgets/common/theme.h"

#include <cmath>

namespace ty::ui {
namespace {

/// The signed colours of the current theme, looked up rather than mixed for each pixel.
class SignedRamp {
public:
    static const SignedRamp& current() {
        static SignedRamp ramp;
        if (ramp.isDark_ != theme().isDark)
            ramp = {};
        return ramp;
    }

    QRgb at(double value, double magnitude) const {
        if (!std::isfinite(value))
            return std::isnan(value) ? nan_ : infinity_;
        const double fraction = magnitude > 0 ? std::clamp(value / magnitude, -1.0, 1.0) : 0;
        return colours_[steps + static_cast<int>(fraction * steps)];
    }

private:
    static constexpr int steps = 1024;

    SignedRamp() {
        // Activations have long tails; the exponent keeps the many small values visible.
        for (int step = -steps; step <= steps; ++step)
            colours_[steps + step] = mix(theme().field, step < 0 ? theme().accent : theme().heat,
                                         std::pow(std::abs(step) / double{steps}, 0.7))
                                         .rgb();
    }

    std::array<QRgb, 2 * steps + 1> colours_{};
    QRgb nan_ = theme().error.rgb();
    QRgb infinity_ = theme().text.rgb();
    bool isDark_ = theme().isDark;
};

/// Calls `colourOf(pixel, area)` for each pixel, whose value in plane k is `pixel[k * area]`.
template <class ColourOf>
QImage paintPixels(const Tensor& planes, std::int64_t first, int count, const ColourOf& colourOf) {
    QImage image(static_cast<int>(planes.extents()[2]), static_cast<int>(planes.extents()[1]),
                 QImage::Format_RGB32);
    const int area = image.width() * image.height();
    std::vector<double> values(static_cast<std::size_t>(area) * count);
    loadNumbers(planes, first * area, 1, values);
    auto* pixels = reinterpret_cast<QRgb*>(image.bits());
    for (int at = 0; at < area; ++at)
        pixels[at] = colourOf(values.data() + at, area);
    return image;
}

} // namespace

QColor signedColour(double value, double magnitude) { return SignedRamp::current().at(value, magnitude); }

QImage signedImage(const Tensor& planes, std::int64_t plane, double magnitude) {
    const SignedRamp& ramp = SignedRamp::current();
    return paintPixels(planes, plane, 1,
                       [&](const double* pixel, int) { return ramp.at(*pixel, magnitude); });
}

QImage pictureImage(const Tensor& planes, std::int64_t first, int count, double low, double high) {
    const auto level = [low, range = high / 2 - low / 2](double value) {
        return range > 0 ? qRound(255 * std::clamp((value / 2 - low / 2) / range, 0.0, 1.0)) : 0;
    };
    return paintPixels(planes, first, count, [&](const double* pixel, int area) {
        const int step = count == 3 ? area : 0;
        for (const double value : {pixel[0], pixel[step], pixel[2 * step]}) {
            if (!std::isfinite(value))
                return SignedRamp::current().at(value, 0);
        }
        return qRgb(level(pixel[0]), level(pixel[step]), level(pixel[2 * step]));
    });
}

QImage pictureImage(const Tensor& planes) {
    const TensorStatistics range = statisticsOf(planes);
    return pictureImage(planes, 0, planes.extents()[0] == 3 ? 3 : 1, range.min, range.max);
}

} // namespace ty::ui
