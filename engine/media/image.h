#pragma once

#include "engine/core/tensor.h"

namespace ty {

inline constexpr std::string_view imageFormats = "PNG, JPEG, WebP, TIFF, BMP, GIF or PPM";

/// Whether the content starts with the signature of a supported format.
bool isImage(std::string_view content);

/// An image file as u8, frames × height × width × channels. Only a GIF has several frames.
/// The channels are the file's own: grey, grey and alpha, RGB or RGBA. Throws Error, naming the cause.
Tensor decodeImage(std::string_view content);

} // namespace ty
