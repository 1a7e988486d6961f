#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// Tensors up to this size are shown and typed as text.
inline constexpr std::int64_t maxLiteralElements = 64;

/// "0.9", "true", "[[1, 2], [3, 4]]". The type goes in front, as in "i64 [1, 2]", unless it is `implied`.
std::string formatLiteral(const Tensor& tensor, ElementType implied);

/// Reads what formatLiteral writes; a flat list may go without brackets. Throws Error.
Tensor parseLiteral(std::string_view text, ElementType implied);

} // namespace ty
