#pragma once

#include "engine/ir/graph.h"

namespace ty::ops {

/// As an Input's `entries`, a table of any length.
inline constexpr std::int64_t anyNumberOfEntries = -1;

/// Of an Input or Output: whether it has ONNX's optional type.
bool isOptional(const Node& node);

/// Of an Input's tensor, or of its table's entries.
ElementType statedElement(const Node& input);

/// Whether its shape and type could be a picture's.
bool mayHoldPixels(const Node& input);

/// Strings as the samples of an Input of numbers are image files, kept as they are so that they can be
/// resized afresh.
bool holdsPictureFiles(const Node& input);

bool fitsShape(std::span<const std::int64_t> extents, std::span<const Dim> shape);

/// Whether an Input of this shape can take batches of its stored samples.
bool samplesFit(const Tensor& samples, const Shape& input);

} // namespace ty::ops
