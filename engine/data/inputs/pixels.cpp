#include "engine/data/inputs/pixels.h"

#include "engine/core/error.h"
#include "engine/core/strided_walk.h"
#include "engine/data/inputs/seeded_data.h"
#include "engine/ops/control/interface.h"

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
    const auto* scale = attributeOf<float>(input, "scale");
    const auto perChannel = [&](const char* name, double fallback) {
        const auto* list = attributeOf<Reals>(input, name);
        if (!list || list->size() < 2)
            return std::vector<double>(channels, list && !list->empty() ? list->front() : fallback);
        if (std::ssize(*list) != channels)
            fail("its {} has {} numbers, for {} channels", name, list->size(), channels);
        return std::vector<double>(list->begin(), list->end());
    };
    const std::vector<double> means = perChannel("mean", 0);
    const std::vector<double> deviations = perChannel("deviation", 1);
    return Tensor::generate(element, {channels, pixelLevels}, [&](std::int64_t at) {
        const auto level = static_cast<double>(at % pixelLevels);
        const double scaled = scale ? level * *scale : level / (isWhole ? 1 : 255);
        const double exact = (scaled - means[at / pixelLevels]) / deviations[at / pixelLevels];
        const double value = isWhole ? std::nearbyint(exact) : exact;
        if (value < rangeOf(element).first || value > rangeOf(element).second)
            fail("a pixel of {} becomes {}, which {} cannot hold; set the Input's scale or mean", level,
                 value, nameOf(element));
        return value;
    });
}

} // namespace

PictureFit fitOf(const Node& input) {
    const auto* name = attributeOf<std::string>(input, "resize");
    if (!name || *name == "stretch")
        return PictureFit::Stretch;
    return *name == "crop" ? PictureFit::Crop : PictureFit::Letterbox;
}

Extents pictureStrides(const ops::PictureAxes& axes, const Extents& extents) {
    const Extents strides = rowMajorStrides(extents);
    if (axes.height == axes.width)
        return {axes.sizesIn(extents)[1], 1, 0};
    return {strides[axes.height], strides[axes.width], axes.channels ? strides[*axes.channels] : 0};
}

const std::vector<Tensor>& PictureCache::pictures(const Node& input, const Tensor& files, std::int64_t count,
                                                  const Extents& sizes) {
    const std::string key =
        std::format("{} {} {}", files.contentHash(), toString(sizes), static_cast<int>(fitOf(input)));
    Entry& entry = entries_[input.id];
    if (entry.key != key)
        entry = {key};
    while (std::ssize(entry.pictures) < count) {
        const Tensor whole = decodePicture(files.values<std::string_view>()[entry.pictures.size()], sizes[2]);
        entry.pictures.push_back(resizedPicture(whole, sizes[0], sizes[1], fitOf(input)));
    }
    return entry.pictures;
}

bool normalisesPixels(const Node& input) {
    return input.attributes.contains("scale") || input.attributes.contains("mean") ||
           input.attributes.contains("deviation");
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
    const std::uint8_t* next = pixels.values<std::uint8_t>().data();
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
