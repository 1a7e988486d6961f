#pragma once

#include "engine/core/tensor.h"

namespace ty::ops {

/// As an Input's `entries`, a table of any length.
inline constexpr std::int64_t anyNumberOfEntries = -1;

bool fitsShape(std::span<const std::int64_t> extents, std::span<const Dim> shape);

/// Whether an Input of this shape can take batches of its stored samples.
bool samplesFit(const Tensor& samples, const Shape& input);

} // namespace ty::ops
