#include "engine/ops/common/picture_axes.h"

#include "engine/core/text.h"

#include <cmath>

namespace ty::ops {
namespace {

bool isChannelCount(const Dim& dim) {
    const std::string symbol = lowerCase(dim.symbol());
    return dim == Dim(1) || dim == Dim(3) || dim == Dim(4) || symbol == "c" ||
           symbol.find("channel") != std::string::npos;
}

std::int64_t sideOfSquare(std::int64_t area) { return std::llround(std::sqrt(static_cast<double>(area))); }

/// Finds the channel axis among the three axes from `first` on. A leading 4 is more often a small height than
/// RGBA, so channels-last wins in that case.
std::optional<PictureAxes> axesWithChannels(const Shape& shape, int first) {
    const Dim& leading = shape[first];
    if (isChannelCount(shape.back()) &&
        (!isChannelCount(leading) || (leading == Dim(4) && shape.back() != leading)))
        return PictureAxes{first == 1, first, first + 1, first + 2};
    if (isChannelCount(leading) || (first == 1 && !leading.isKnown()))
        return PictureAxes{first == 1, first + 1, first + 2, first};
    return std::nullopt;
}

} // namespace

Extents PictureAxes::sizesIn(const Extents& extents) const {
    if (height == width)
        return {sideOfSquare(extents[height]), sideOfSquare(extents[height]), 1};
    return {extents[height], extents[width], channels ? extents[*channels] : 1};
}

std::optional<PictureAxes> pictureAxesOf(const Shape& shape) {
    constexpr std::int64_t leastFlatSide = 8;
    constexpr std::int64_t mostOblong = 4;
    const int rank = static_cast<int>(shape.size());
    if (rank == 0 || rank > 4)
        return std::nullopt;
    if (const std::optional<PictureAxes> axes = rank >= 3 ? axesWithChannels(shape, rank - 3) : std::nullopt;
        axes || rank == 4)
        return axes;
    if (!shape.back().isKnown())
        return std::nullopt;
    const std::int64_t last = shape.back().size();
    if (rank > 1 && shape[rank - 2].size() > 1 && shape[rank - 2].size() >= last / mostOblong)
        return PictureAxes{rank == 3, rank - 2, rank - 1};
    if (const std::int64_t side = sideOfSquare(last);
        rank < 3 && side >= leastFlatSide && side * side == last)
        return PictureAxes{rank == 2, rank - 1, rank - 1};
    return std::nullopt;
}

} // namespace ty::ops
