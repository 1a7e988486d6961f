#pragma once

#include "engine/core/tensor.h"

/// A picture is u8, height × width × channels.
namespace ty {

enum class PictureFit : std::uint8_t {
    Stretch,   ///< Height and width are scaled independently.
    Crop,      ///< The largest centred region with the target's aspect ratio is kept.
    Letterbox, ///< The whole picture is kept, and padded with grey bars.
};

/// An image file's first frame, rotated as its EXIF orientation says, with 1, 3 or 4 channels. Colours become
/// grey by their luma. An alpha that is not wanted is dropped, and a missing one is opaque. Throws Error.
Tensor decodePicture(std::string_view content, std::int64_t channels);

/// Resizes with an antialiased bilinear filter, which takes in all the pixels that an output pixel covers.
Tensor resizedPicture(const Tensor& picture, std::int64_t height, std::int64_t width, PictureFit fit);

} // namespace ty
