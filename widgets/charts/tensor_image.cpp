#include "widgets/charts/tensor_image.h"

#include "engine/profile/tensor_digest.h"
#include "widgets/charts/theme.h"

#include <cmath>

namespace ty::ui {
namespace {

QImage paintPixels(const Tensor& planes, const std::function<QColor(std::int64_t)>& colourAt) {
    const auto width = static_cast<int>(planes.extents()[2]);
    QImage image(width, static_cast<int>(planes.extents()[1]), QImage::Format_RGB32);
    for (int at = 0; at < width * image.height(); ++at)
        image.setPixel(at % width, at / width, colourAt(at).rgb());
    return image;
}

} // namespace

QImage signedImage(const Tensor& planes, std::int64_t plane, double magnitude) {
    const auto values = planes.values<float>().subspan(plane * planes.extents()[1] * planes.extents()[2]);
    return paintPixels(planes, [&](std::int64_t at) {
        const double value = values[at];
        if (std::isnan(value))
            return theme().error;
        // Activations have long tails; the exponent keeps the many small values visible.
        const double strength = magnitude > 0 ? std::pow(std::min(std::abs(value) / magnitude, 1.0), 0.7) : 0;
        return mix(theme().field, value < 0 ? theme().accent : theme().heat, strength);
    });
}

QImage pictureImage(const Tensor& planes) {
    const TensorStatistics range = statisticsOf(planes);
    const std::int64_t step = planes.extents()[0] == 3 ? planes.size() / 3 : 0;
    const auto level = [&](std::int64_t at) {
        const double fraction = (planes.at(at) - range.min) / (range.max - range.min);
        return std::isfinite(fraction) ? qRound(255 * fraction) : 0;
    };
    return paintPixels(
        planes, [&](std::int64_t at) { return QColor(level(at), level(at + step), level(at + 2 * step)); });
}

} // namespace ty::ui
