#pragma once

#include "engine/ir/graph.h"

namespace ty::ops {

/// The value of an Input's `entries` attribute that means a table of any length.
inline constexpr std::int64_t anyNumberOfEntries = -1;

/// Whether an Input or Output has ONNX's optional type.
bool isOptional(const Node& node);

/// The element type of an Input's tensor, or of its table's entries.
ElementType statedElement(const Node& input);

/// Whether an Input's shape and element type could be an image's.
bool mayHoldPixels(const Node& input);

/// Whether a numeric Input's samples are encoded image files, stored as strings. They stay encoded so that
/// they can be resized from the original when the shape changes.
bool holdsPictureFiles(const Node& input);

bool fitsShape(std::span<const std::int64_t> extents, std::span<const Dim> shape);

/// Whether an Input of this shape can take batches of its stored samples.
bool samplesFit(const Tensor& samples, const Shape& input);

} // namespace ty::ops
