#include "engine/data/inputs/pixels.h"

#include "engine/core/error.h"
#include "engine/core/strided_walk.h"
#include "engine/data/inputs/seeded_data.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr std::int64_t pixelLevels = 256;
constexpr std::int64_t maxPictureValues = std::int64_t{1} << 26;
constexpr std::int64_t thumbnailSide = 64;

/// A lookup table with the normalised value of each of the 256 pixel levels, for each channel.
Tensor levelTable(const Node& input, std::int64_t channels) {
    const ElementType element = ops::statedElement(input);
    const bool isWhole = !isFloat(element) && !isLowBitFloat(element);
    const PixelNormalisation rule = normalisationOf(input, channels);
    return Tensor::generate(element, {channels, pixelLevels}, [&](std::int64_t at) {
        const auto level = static_cast<double>(at % pixelLevels);
        const double exact =
            (level * rule.scale - rule.means[at / pixelLevels]) / rule.deviations[at / pixelLevels];
        const double value = isWhole ? std::nearbyint(exact) : exact;
        if (value < rangeOf(element).first || value > rangeOf(element).second)
            fail("a pixel of {} becomes {}, which {} cannot hold; set the Input's scale or mean", level,
                 value, nameOf(element));
        return value;
    });
}

Tensor withChannelsReversed(const Tensor& pixels, int axis) {
    Extents strides = rowMajorStrides(pixels.extents());
    const std::byte* start = pixels.bytes().data() + (pixels.extents()[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
    return {
        pixels.type(), [&](std::byte* data) {
            StridedWalk<1>(pixels.extents(), {strides}).run([&](const auto& at) { *data++ = start[at[0]]; });
        }};
}

} // namespace

Resizing resizingOf(const Node& input, Sides target) {
    const auto says = [&](const char* name, std::string_view value) {
        return ops::settingOf<std::string>(input, name) == value;
    };
    const PictureFit other = says("resize", "letterbox") ? PictureFit::Letterbox : PictureFit::Stretch;
    Resizing resizing{says("resize", "crop") ? PictureFit::Crop : other,
                      says("filter", "bicubic") ? PictureFilter::Bicubic : PictureFilter::Bilinear,
                      ops::settingOf<std::int64_t>(input, "short_side"),
                      ops::settingOf<std::int64_t>(input, "long_side"), says("crop_rounding", "down")};
    // The decimal that was written decides the rounding, and not the f32 nearest to it.
    const std::optional<double> share =
        parseNumber<double>(std::format("{}", ops::settingOf(input, "crop_fraction", 0.F)));
    if (resizing.fit == PictureFit::Crop && resizing.shortSide == 0 && share && *share >= 0.1)
        resizing.shortSide =
            static_cast<std::int64_t>(static_cast<double>(std::ranges::max(target)) / *share);
    return resizing;
}

bool followsPictureSides(const Node& input) {
    const auto shape = ops::settingOf<Shape>(input, "shape");
    const std::optional<ops::PictureAxes> axes = ops::pictureAxesOf(shape);
    const Resizing resizing = resizingOf(input, {});
    return axes && !shape[axes->height].isKnown() && !shape[axes->width].isKnown() &&
           resizing.shortSide > 0 && resizing.fit == PictureFit::Stretch;
}

Tensor pictureFor(const Node& input, std::string_view file, const Extents& sizes) {
    const Sides target{sizes[0], sizes[1]};
    return resizedPicture(decodePicture(file, sizes[2]), target, resizingOf(input, target));
}

PixelNormalisation normalisationOf(const Node& input, std::int64_t channels) {
    const ElementType element = ops::statedElement(input);
    const bool isBgr = channels == 3 && ops::settingOf<std::string>(input, "channel_order") == "bgr";
    const auto perChannel = [&](const char* name, double fallback) {
        const auto list = ops::settingOf<Reals>(input, name);
        if (list.size() < 2)
            return std::vector<double>(channels, list.empty() ? fallback : list.front());
        if (std::ssize(list) != channels)
            fail("its {} has {} numbers, for {} channels", name, list.size(), channels);
        return isBgr ? std::vector<double>(list.rbegin(), list.rend())
                     : std::vector<double>(list.begin(), list.end());
    };
    const auto* scale = attributeOf<float>(input, "scale");
    const double usual = isFloat(element) || isLowBitFloat(element) ? 1.0 / 255 : 1;
    return {scale ? *scale : usual, perChannel("mean", 0), perChannel("deviation", 1), isBgr};
}

Extents pictureStrides(const ops::PictureAxes& axes, const Extents& extents) {
    const Extents strides = rowMajorStrides(extents);
    if (axes.height == axes.width)
        return {axes.sizesIn(extents)[1], 1, 0};
    return {strides[axes.height], strides[axes.width], axes.channels ? strides[*axes.channels] : 0};
}

const std::vector<Tensor>& PictureCache::pictures(const Node& input, const Tensor& files, std::int64_t count,
                                                  const Extents& sizes) {
    const std::string key = std::format("{} {}", files.contentHash(), toString(sizes));
    const Resizing resizing = resizingOf(input, {sizes[0], sizes[1]});
    Entry& entry = entries_[input.id];
    if (entry.key != key || entry.resizing != resizing)
        entry = {key, resizing};
    while (std::ssize(entry.pictures) < count)
        entry.pictures.push_back(
            pictureFor(input, files.values<std::string_view>()[entry.pictures.size()], sizes));
    return entry.pictures;
}

bool normalisesPixels(const Node& input) {
    return input.attributes.contains("scale") || input.attributes.contains("mean") ||
           input.attributes.contains("deviation") || input.attributes.contains("channel_order");
}

Tensor normalisedPixels(const Tensor& pixels, const Node& input, std::optional<int> channelAxis) {
    const Extents& extents = pixels.extents();
    const std::int64_t channels = channelAxis ? extents[*channelAxis] : 1;
    const Tensor table = levelTable(input, channels);
    Extents tableStrides(extents.size(), 0);
    if (channelAxis)
        tableStrides[*channelAxis] = pixelLevels;
    const std::size_t size = bytesOf(table.element());
    const std::byte* levels = table.bytes().data();
    const Tensor ordered = channelAxis && normalisationOf(input, channels).isBgr
                               ? withChannelsReversed(pixels, *channelAxis)
                               : pixels;
    const std::uint8_t* next = ordered.values<std::uint8_t>().data();
    return {table.element(), extents, [&](std::byte* data) {
                StridedWalk<1>(extents, {tableStrides}).run([&](const auto& at) {
                    data = std::copy_n(levels + (at[0] + *next++) * size, size, data);
                });
            }};
}

std::vector<Tensor> pictureBatches(const Tensor& files, const Node& input, const ops::PictureAxes& axes,
                                   const Extents& extents, PictureCache& cache) {
    const Extents sizes = axes.sizesIn(extents);
    const std::int64_t values = elementCount(extents);
    if (values == 0 || values > maxSeededElements || (sizes[2] != 1 && sizes[2] != 3 && sizes[2] != 4))
        fail("pictures cannot be made into {}", toString(extents));
    const std::int64_t batch = axes.hasBatch ? extents[0] : 1;
    const std::int64_t count =
        std::min(files.size(), batch * std::max<std::int64_t>(maxPictureValues / values, 1));
    const std::vector<Tensor>& pictures = cache.pictures(input, files, count, sizes);
    const StridedWalk<1> walk(sizes, {pictureStrides(axes, extents)});
    std::vector<Tensor> batches;
    for (std::int64_t first = 0; first < count; first += batch) {
        const Tensor pixels(ElementType::U8, extents, [&](std::byte* data) {
            for (std::int64_t index = 0; index < batch; ++index, data += values / batch) {
                const std::byte* next = pictures[(first + index) % count].bytes().data();
                walk.run([&](const auto& at) { data[at[0]] = *next++; });
            }
        });
        batches.push_back(normalisedPixels(pixels, input, axes.channels));
    }
    return batches;
}

Tensor pictureInBatch(const Tensor& batch, const Node& input, const ops::PictureAxes& axes) {
    const Extents sizes = axes.sizesIn(batch.extents());
    const Extents strides = pictureStrides(axes, batch.extents());
    const PixelNormalisation rule = normalisationOf(input, sizes[2]);
    return Tensor::generate(ElementType::U8, {sizes[0], sizes[1], 3}, [&](std::int64_t at) {
        const std::int64_t channel = sizes[2] < 3 ? 0 : rule.isBgr ? 2 - at % 3 : at % 3;
        const double value =
            batch.at(at / 3 / sizes[1] * strides[0] + at / 3 % sizes[1] * strides[1] + channel * strides[2]);
        const double level = (value * rule.deviations[channel] + rule.means[channel]) / rule.scale;
        return level > 0 ? std::min(std::round(level), 255.0) : 0;
    });
}

Tensor thumbnailOf(const Tensor& batch, const ops::PictureAxes& axes) {
    const Extents sizes = axes.sizesIn(batch.extents());
    const Extents strides = pictureStrides(axes, batch.extents());
    const std::int64_t height = std::min(sizes[0], thumbnailSide);
    const std::int64_t width = std::min(sizes[1], thumbnailSide);
    return Tensor::generate(ElementType::F32, {sizes[2] < 3 ? 1 : 3, height, width}, [&](std::int64_t at) {
        return batch.at(at / width % height * sizes[0] / height * strides[0] +
                        at % width * sizes[1] / width * strides[1] + at / (height * width) * strides[2]);
    });
}

} // namespace ty
