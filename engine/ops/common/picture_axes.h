#pragma once

#include "engine/core/shape.h"

namespace ty::ops {

/// Which axes of an Input's shape are an image's batch, height, width and channels.
struct PictureAxes {
    bool hasBatch = false; ///< If true, axis 0 is the batch.
    int height = 0;
    int width = 0;               ///< Equals `height` when one axis holds a flattened square image.
    std::optional<int> channels; ///< Empty for a greyscale image without a channel axis.

    /// Height, width and channels, for an input of these sizes.
    Extents sizesIn(const Extents& extents) const;
};

/// Returns nothing if the shape cannot be an image's. Channels-first is assumed unless only the last axis can
/// be the channels.
std::optional<PictureAxes> pictureAxesOf(const Shape& shape);

} // namespace ty::ops
