#pragma once

#include "engine/core/tensor.h"

/// Internals of decodeImage(): a shared helper, and the decoders that have their own source files.
namespace ty {

/// Allocates a u8 image and calls `write` to fill it. Throws Error for an implausibly large size.
Tensor makeImage(const Extents& extents, const std::function<void(unsigned char*)>& write);

Tensor decodeBmp(std::string_view content);
Tensor decodeNetpbm(std::string_view content);
Tensor decodeTiff(std::string_view content);

} // namespace ty
