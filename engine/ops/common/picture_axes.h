#pragma once

#include "engine/core/shape.h"

namespace ty::ops {

/// Where the shape of an Input has a picture's axes.
struct PictureAxes {
    bool hasBatch = false; ///< As its first axis.
    int height = 0;
    int width = 0;               ///< The same as `height` where one axis holds a square picture, row by row.
    std::optional<int> channels; ///< A picture without is grey.

    /// Height, width and channels, for an input of these sizes.
    Extents sizesIn(const Extents& extents) const;
};

/// Empty when it cannot be a picture's. Channels come first unless only the last axis can be them.
std::optional<PictureAxes> pictureAxesOf(const Shape& shape);

} // namespace ty::ops
