#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// Joins tensors of one rank and element type along the first axis. Each other axis takes the longest of
/// their sizes, and what is missing at its end is filled with zeros.
Tensor stackedWithPadding(const std::vector<Tensor>& parts);

/// Judges by the name, since other inputs of zeros and ones, such as token types, say nothing of padding.
bool isNamedAsMask(std::string_view inputName);

/// The elements of a mask that come before its trailing zeros, on every axis but the batch. All count if it
/// holds anything but 0 and 1, and so do all of a row of zeros, as an additive mask has.
std::int64_t usedPositionsOf(const Tensor& mask);

} // namespace ty
