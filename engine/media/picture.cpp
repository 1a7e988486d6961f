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
        if (orientation == 1 && stored == channels) {
            std::copy_n(start, sides[0] * sides[1] * channels, target);
            return;
        }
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

/// `distance` is in the filter's own units. The cubic is Keys's, with a = −0.5.
double filterHeight(PictureFilter filter, double distance) {
    if (filter == PictureFilter::Bilinear)
        return std::max(0.0, 1 - distance);
    if (distance < 1)
        return (1.5 * distance - 2.5) * distance * distance + 1;
    return distance < 2 ? -0.5 * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// The filter around `centre`, clipped at the picture's edges and normalised.
FilterTaps tapsAt(PictureFilter filter, double centre, double scale, std::int64_t length) {
    const double reach = scale * (filter == PictureFilter::Bilinear ? 1 : 2);
    const std::int64_t first = std::max<std::int64_t>(std::llround(centre - reach), 0);
    std::vector<double> heights(std::min<std::int64_t>(std::llround(centre + reach), length) - first);
    double sum = 0;
    for (std::int64_t at = 0; at < std::ssize(heights); ++at) {
        heights[at] = filterHeight(filter, std::abs(static_cast<double>(first + at) + 0.5 - centre) / scale);
        sum += heights[at];
    }
    FilterTaps taps{first};
    for (const double height : heights)
        taps.weights.push_back(static_cast<std::int32_t>(std::lround(std::ldexp(height / sum, weightBits))));
    return taps;
}

constexpr std::int32_t halfLevel = 1 << (weightBits - 1);

std::uint8_t levelOf(std::int32_t sum) { return std::clamp(sum >> weightBits, 0, 255); }

template <int Channels>
void filterAcross(const Tensor& picture, const std::vector<FilterTaps>& filters, std::uint8_t* target) {
    const std::uint8_t* pixels = picture.values<std::uint8_t>().data();
    const std::int64_t rowBytes = picture.extents()[1] * Channels;
    for (std::int64_t row = 0; row < picture.extents()[0]; ++row) {
        for (const FilterTaps& taps : filters) {
            std::array<std::int32_t, Channels> sums{};
            const std::uint8_t* pixel = pixels + row * rowBytes + taps.first * Channels;
            for (const std::int32_t weight : taps.weights) {
#pragma GCC unroll 4
                for (std::int32_t& sum : sums)
                    sum += weight * *pixel++;
            }
            for (const std::int32_t sum : sums)
                *target++ = levelOf(sum + halfLevel);
        }
    }
}

void filterDown(const Tensor& picture, const std::vector<FilterTaps>& filters, std::uint8_t* target) {
    const std::int64_t rowBytes = picture.extents()[1] * picture.extents()[2];
    std::vector<std::int32_t> row(rowBytes);
    std::int32_t* sums = row.data();
    for (const FilterTaps& taps : filters) {
        std::ranges::fill(row, halfLevel);
        const std::uint8_t* pixels = &picture.values<std::uint8_t>()[taps.first * rowBytes];
        for (const std::int32_t weight : taps.weights) {
#pragma omp simd
            for (std::int64_t at = 0; at < rowBytes; ++at)
                sums[at] += weight * pixels[at];
            pixels += rowBytes;
        }
        target = std::ranges::transform(row, target, levelOf).out;
    }
}

/// Resamples one axis to `size` pixels, in which the whole picture lies as `placement` says.
Tensor resampledAlong(const Tensor& picture, int axis, const PicturePlacement& placement, std::int64_t size,
                      PictureFilter filter) {
    Extents extents = picture.extents();
    const std::int64_t length = std::exchange(extents[axis], size);
    if (size == length && placement.length[axis] == static_cast<double>(length))
        return picture;
    const double step = static_cast<double>(length) / placement.length[axis];
    std::vector<FilterTaps> filters(size);
    for (std::int64_t at = 0; at < size; ++at)
        filters[at] = tapsAt(filter, (static_cast<double>(at) - placement.start[axis] + 0.5) * step,
                             std::max(step, 1.0), length);
    constexpr std::array across{filterAcross<1>, filterAcross<2>, filterAcross<3>, filterAcross<4>};
    return makePicture(extents, [&](std::uint8_t* target) {
        (axis == 0 ? filterDown : across.at(extents[2] - 1))(picture, filters, target);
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

Sides sidesOfPicture(std::string_view content) {
    Sides sides = storedSidesOf(content);
    if (sides[0] * sides[1] == 0)
        fail("the image has no pixels");
    if (exifOrientation(content) >= 5)
        std::ranges::reverse(sides);
    return sides;
}

Sides scaledSides(Sides own, const Resizing& resizing) {
    if (resizing.shortSide == 0)
        return own;
    const int shorter = own[0] <= own[1] ? 0 : 1;
    const auto least = static_cast<double>(own[shorter]);
    const auto most = static_cast<double>(own[1 - shorter]);
    auto side = static_cast<double>(resizing.shortSide);
    if (const auto limit = static_cast<double>(resizing.longSide); limit > 0 && most / least * side > limit)
        side = limit * least / most;
    if (std::llrint(side) == own[shorter])
        return own;
    own[shorter] = std::max<std::int64_t>(std::llrint(side), 1);
    own[1 - shorter] = static_cast<std::int64_t>(side * most / least);
    return own;
}

PicturePlacement placementOf(Sides own, Sides target, const Resizing& resizing) {
    const auto zoomAlong = [&](int axis) {
        return static_cast<double>(target[axis]) / static_cast<double>(own[axis]);
    };
    const Sides scaled = scaledSides(own, resizing);
    const bool isScaledFirst = resizing.shortSide > 0 && scaled[0] >= target[0] && scaled[1] >= target[1];
    PicturePlacement placement;
    for (const int axis : {0, 1}) {
        const auto side = static_cast<double>(own[axis]);
        const auto room = static_cast<double>(target[axis]);
        double& length = placement.length[axis] = room;
        if (resizing.fit == PictureFit::Letterbox) {
            length = std::max(std::round(side * std::min(zoomAlong(0), zoomAlong(1))), 1.0);
            placement.start[axis] = std::floor((room - length) / 2);
        } else if (resizing.fit == PictureFit::Crop && isScaledFirst) {
            length = static_cast<double>(scaled[axis]);
            const double margin = (length - room) / 2;
            placement.start[axis] = -(resizing.roundsMarginDown ? std::floor(margin) : std::rint(margin));
        } else if (resizing.fit == PictureFit::Crop && zoomAlong(axis) < zoomAlong(1 - axis)) {
            length = side * zoomAlong(1 - axis);
            placement.start[axis] = (room - length) / 2;
        }
    }
    return placement;
}

Tensor resizedPicture(const Tensor& picture, Sides target, const Resizing& resizing) {
    constexpr std::int64_t mostPixels = std::int64_t{1} << 28;
    const Sides own{picture.extents()[0], picture.extents()[1]};
    if (target[0] < 1 || target[1] < 1 || target[1] > mostPixels / std::max(own[0], target[0]))
        fail("a picture of {}×{} cannot be resized to {}×{}", own[0], own[1], target[0], target[1]);
    const PicturePlacement placement = placementOf(own, target, resizing);
    if (resizing.fit == PictureFit::Letterbox) {
        const Sides inner{std::llround(placement.length[0]), std::llround(placement.length[1])};
        return padToLetterbox(resizedPicture(picture, inner, {.filter = resizing.filter}), target[0],
                              target[1]);
    }
    return resampledAlong(resampledAlong(picture, 1, placement, target[1], resizing.filter), 0, placement,
                          target[0], resizing.filter);
}

} // namespace ty
