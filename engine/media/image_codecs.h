#pragma once

#include "engine/core/tensor.h"

/// What the decoders behind decodeImage() share, and those that have a file of their own.
namespace ty {

/// Throws Error for a size that only a damaged file would claim.
Tensor makeImage(const Extents& extents, const std::function<void(unsigned char*)>& write);

Tensor decodeBmp(std::string_view content);
Tensor decodeNetpbm(std::string_view content);
Tensor decodeTiff(std::string_view content);

} // namespace ty
