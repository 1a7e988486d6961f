#pragma once

#include "engine/core/tensor.h"

namespace ty {

inline constexpr std::string_view imageFormats = "PNG, JPEG, WebP, TIFF, BMP, GIF or PPM";

/// Whether the content starts with the signature of a supported format.
bool isImage(std::string_view content);

/// An image file as u8, frames × height × width × channels. Only a GIF has several frames.
/// The channels are the file's own: grey, grey and alpha, RGB or RGBA. Throws Error, naming the cause.
Tensor decodeImage(std::string_view content);

/// The height and width that decodeImage() would give. For JPEG and PNG it reads only the header.
std::array<std::int64_t, 2> storedSidesOf(std::string_view content);

/// A PNG file of u8 pixels, height × width × 3.
std::string encodePng(const Tensor& picture);

} // namespace ty
