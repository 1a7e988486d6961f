#pragma once

#include "engine/core/tensor.h"

/// A picture is u8, height × width × channels.
namespace ty {

enum class PictureFit : std::uint8_t {
    Stretch,   ///< Each side is scaled by itself.
    Crop,      ///< The middle is kept, as large as the proportions allow.
    Letterbox, ///< All is kept, between grey bars.
};

/// An image file's first frame, turned as its EXIF orientation says, with 1, 3 or 4 channels. Colours become
/// grey by their luma. An alpha that is not wanted is dropped, and a missing one is opaque. Throws Error.
Tensor decodePicture(std::string_view content, std::int64_t channels);

/// Bilinear, over all the pixels that an output pixel covers, so that fine patterns do not alias.
Tensor resizedPicture(const Tensor& picture, std::int64_t height, std::int64_t width, PictureFit fit);

} // namespace ty
