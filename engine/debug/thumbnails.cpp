#include "engine/debug/thumbnails.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty {
namespace {

constexpr std::int64_t activationThumbnailSide = 28;
constexpr std::int64_t activationThumbnailMaps = 2;

/// Returns the indices of the first sample's feature maps with the most variance, in ascending order.
/// Magnitude would be a poor measure, because a map that is only a large bias shows nothing.
Integers strongestMaps(std::span<const float> values, std::int64_t count, std::int64_t size) {
    std::vector<float> energies(count);
    for (std::int64_t map = 0; map < count; ++map) {
        const std::span plane = values.subspan(map * size, size);
        const float mean = std::reduce(plane.begin(), plane.end()) / static_cast<float>(size);
        const float energy =
            std::transform_reduce(plane.begin(), plane.end(), 0.F, std::plus(),
                                  [mean](float value) { return (value - mean) * (value - mean); });
        energies[map] = std::isnan(energy) ? HUGE_VALF : energy;
    }
    Integers maps(count);
    std::iota(maps.begin(), maps.end(), 0);
    std::ranges::stable_sort(maps, std::greater(), [&](std::int64_t map) { return energies[map]; });
    maps.resize(std::min(count, activationThumbnailMaps));
    std::ranges::sort(maps);
    return maps;
}

} // namespace

std::optional<Tensor> activationThumbnailOf(const Tensor& tensor) {
    if (!isNumber(tensor.element()) || tensor.size() < 2)
        return std::nullopt;
    const Tensor floats = tensor.convertedTo(ElementType::F32);
    const std::span<const float> values = floats.values<float>();
    const Extents& extents = tensor.extents();
    std::int64_t width = extents.back();
    std::int64_t height = extents.size() < 2 ? 1 : extents[extents.size() - 2];
    Integers maps{0};
    if (height * width == 1)
        width = tensor.size() / (extents.size() < 4 ? 1 : extents[0]); // Pooled channels are a vector.
    else if (extents.size() >= 4)
        maps = strongestMaps(values, tensor.size() / extents[0] / (height * width), height * width);

    const std::int64_t rows = std::min(height, activationThumbnailSide);
    const std::int64_t columns = std::min(width, activationThumbnailSide * (maps.size() == 1 ? 2 : 1));
    const std::int64_t across = columns * std::ssize(maps);
    return Tensor::generate(ElementType::F32, {1, rows, across}, [&](std::int64_t cell) {
        const std::int64_t start = maps[cell % across / columns] * height * width;
        const std::int64_t row = cell / across;
        const std::int64_t column = cell % columns;
        float strongest = 0;
        for (std::int64_t y = row * height / rows; y < (row + 1) * height / rows; ++y) {
            for (std::int64_t x = column * width / columns; x < (column + 1) * width / columns; ++x) {
                const float value = values[start + y * width + x];
                strongest = std::abs(value) > std::abs(strongest) || std::isnan(value) ? value : strongest;
            }
        }
        return double{strongest};
    });
}

std::vector<Thumbnail> inputThumbnails(const Graph& graph, const Feed& feed, std::int64_t sample,
                                       bool isOnData) {
    std::vector<Thumbnail> thumbnails;
    for (const auto& [id, tensor] : feed.samples[static_cast<std::size_t>(sample) % feed.samples.size()]) {
        const auto axes = feed.pictureAxes.find(id);
        const auto* stored = attributeOf<Tensor>(graph.node(id), "samples");
        // Floats of a lower rank are seldom pictures, whatever their sizes.
        const bool arePictures =
            ((stored || isOnData) && tensor.extents().size() == 4) ||
            (stored && (stored->element() == ElementType::U8 || stored->element() == ElementType::String));
        if (arePictures && axes != feed.pictureAxes.end() && isNumber(tensor.element()) && tensor.size() > 0)
            thumbnails.push_back({id, thumbnailOf(tensor, axes->second)});
    }
    return thumbnails;
}

} // namespace ty
