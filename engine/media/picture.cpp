#include "engine/media/picture.h"

#include "engine/core/error.h"
#include "engine/core/strided_walk.h"
#include "engine/media/exif.h"
#include "engine/media/image.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ty {
namespace {

/// The padding value that YOLO detectors, which made letterboxing common, are trained with.
constexpr std::uint8_t letterboxGrey = 114;

/// The fractional bits of the fixed-point filter weights, chosen so that a weighted sum of 8-bit pixels fits
/// in 32 bits.
constexpr int weightBits = 22;

Tensor makePicture(const Extents& extents, const std::function<void(std::uint8_t*)>& write) {
    return {ElementType::U8, extents, [&](std::byte* data) { write(reinterpret_cast<std::uint8_t*>(data)); }};
}

/// ITU-R 601, in 16-bit fixed point.
std::uint8_t lumaOf(const std::uint8_t* rgb) {
    return (19'595 * rgb[0] + 38'470 * rgb[1] + 7'471 * rgb[2] + 32'768) >> 16;
}

/// Orientations 5 to 8 swap the sides. Each may also read the stored rows or columns backwards.
Tensor uprightFrame(const Tensor& frames, int orientation, std::int64_t channels) {
    const std::int64_t stored = frames.extents()[3];
    Extents sides{frames.extents()[1], frames.extents()[2]};
    Extents strides{sides[1] * stored, stored};
    const std::array isBackwards{orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7,
                                 orientation == 2 || orientation == 3 || orientation >= 7};
    const std::uint8_t* start = frames.values<std::uint8_t>().data();
    for (const int axis : {0, 1}) {
        if (isBackwards[axis]) {
            start += (sides[axis] - 1) * strides[axis];
            strides[axis] = -strides[axis];
        }
    }
    if (orientation >= 5) {
        std::ranges::reverse(sides);
        std::ranges::reverse(strides);
    }
    const bool isGrey = stored < 3;
    return makePicture({sides[0], sides[1], channels}, [&](std::uint8_t* target) {
        StridedWalk<1>(sides, {strides}).run([&](const auto& at) {
            const std::uint8_t* pixel = start + at[0];
            if (channels == 1) {
                *target++ = isGrey ? *pixel : lumaOf(pixel);
                return;
            }
            for (int colour = 0; colour < 3; ++colour)
                *target++ = pixel[isGrey ? 0 : colour];
            if (channels == 4)
                *target++ = stored % 2 == 0 ? pixel[stored - 1] : 255;
        });
    });
}

/// The consecutive source pixels, and their weights, that make one output pixel.
struct FilterTaps {
    std::int64_t first = 0;
    std::vector<std::int32_t> weights;
};

/// A triangle filter around `centre`, clipped at the picture's edges and normalised.
FilterTaps triangleAt(double centre, double reach, std::int64_t length) {
    const std::int64_t first = std::max<std::int64_t>(std::llround(centre - reach), 0);
    std::vector<double> heights(std::min<std::int64_t>(std::llround(centre + reach), length) - first);
    double sum = 0;
    for (std::int64_t at = 0; at < std::ssize(heights); ++at) {
        heights[at] = std::max(0.0, 1 - std::abs(static_cast<double>(first + at) + 0.5 - centre) / reach);
        sum += heights[at];
    }
    FilterTaps taps{first};
    for (const double height : heights)
        taps.weights.push_back(static_cast<std::int32_t>(std::lround(std::ldexp(height / sum, weightBits))));
    return taps;
}

/// Resamples the middle `span` pixels of one axis to `size` pixels.
Tensor resampledAlong(const Tensor& picture, int axis, double span, std::int64_t size) {
    Extents extents = picture.extents();
    const std::int64_t length = std::exchange(extents[axis], size);
    if (size == length && span == static_cast<double>(length))
        return picture;
    const double step = span / static_cast<double>(size);
    std::vector<FilterTaps> filters(size);
    for (std::int64_t at = 0; at < size; ++at)
        filters[at] =
            triangleAt((static_cast<double>(length) - span) / 2 + (static_cast<double>(at) + 0.5) * step,
                       std::max(step, 1.0), length);
    const std::int64_t stride = rowMajorStrides(extents)[axis];
    return makePicture(extents, [&](std::uint8_t* target) {
        const std::span<const std::uint8_t> pixels = picture.values<std::uint8_t>();
        for (std::int64_t line = 0; line < picture.size(); line += length * stride) {
            for (const FilterTaps& taps : filters) {
                for (std::int64_t inner = 0; inner < stride; ++inner) {
                    std::int64_t at = line + taps.first * stride + inner;
                    std::int32_t sum = 1 << (weightBits - 1);
                    for (const std::int32_t weight : taps.weights)
                        sum += weight * pixels[std::exchange(at, at + stride)];
                    *target++ = std::min(sum >> weightBits, 255);
                }
            }
        }
    });
}

Tensor padToLetterbox(const Tensor& picture, std::int64_t height, std::int64_t width) {
    const Extents& inner = picture.extents();
    const std::int64_t rowBytes = inner[1] * inner[2];
    return makePicture({height, width, inner[2]}, [&](std::uint8_t* target) {
        std::fill_n(target, height * width * inner[2], letterboxGrey);
        target += ((height - inner[0]) / 2 * width + (width - inner[1]) / 2) * inner[2];
        for (std::int64_t row = 0; row < inner[0]; ++row)
            std::copy_n(&picture.values<std::uint8_t>()[row * rowBytes], rowBytes,
                        target + row * width * inner[2]);
    });
}

} // namespace

Tensor decodePicture(std::string_view content, std::int64_t channels) {
    const Tensor frames = decodeImage(content);
    if (frames.size() == 0)
        fail("the image has no pixels");
    return uprightFrame(frames, exifOrientation(content), channels);
}

Tensor resizedPicture(const Tensor& picture, std::int64_t height, std::int64_t width, PictureFit fit) {
    if (height < 1 || width < 1)
        fail("a picture cannot be resized to {}×{}", height, width);
    auto spanDown = static_cast<double>(picture.extents()[0]);
    auto spanAcross = static_cast<double>(picture.extents()[1]);
    const double zoomDown = static_cast<double>(height) / spanDown;
    const double zoomAcross = static_cast<double>(width) / spanAcross;
    if (fit == PictureFit::Letterbox) {
        const auto fitted = [&](double span) {
            return std::max<std::int64_t>(std::llround(span * std::min(zoomDown, zoomAcross)), 1);
        };
        return padToLetterbox(
            resizedPicture(picture, fitted(spanDown), fitted(spanAcross), PictureFit::Stretch), height,
            width);
    }
    if (fit == PictureFit::Crop) {
        spanDown *= std::min(zoomDown / zoomAcross, 1.0);
        spanAcross *= std::min(zoomAcross / zoomDown, 1.0);
    }
    return resampledAlong(resampledAlong(picture, 1, spanAcross, width), 0, spanDown, height);
}

} // namespace ty
