#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// Whether the tensor is small enough to be shown and typed as text.
bool isShortEnoughToType(const Tensor& tensor);

/// Formats a tensor as 0.9, true, "text" or [[1, 2], [3, 4]]. The element type goes in front, as in i64 [1,
/// 2], unless it is `implied` or evident from the values. A table's entries are put in parentheses.
std::string formatLiteral(const Tensor& tensor, ElementType implied);

/// Reads a tensor as formatLiteral writes it. A flat list of numbers may go without brackets, and one
/// implied string without quotes. Throws Error.
Tensor parseLiteral(std::string_view text, ElementType implied);

} // namespace ty
