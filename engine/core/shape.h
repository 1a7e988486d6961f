#pragma once

#include "engine/core/dim.h"
#include "engine/core/element_type.h"

#include <span>
#include <string>
#include <vector>

namespace ty {

inline constexpr std::size_t maxRank = 32;
inline constexpr std::int64_t maxElements = std::int64_t{1} << 40;

/// The concrete sizes of a tensor's axes. Unlike a Shape, it has no symbols or unknown sizes.
using Extents = std::vector<std::int64_t>;

using Shape = std::vector<Dim>;

bool isConcrete(const Shape& shape);
bool isExact(const Shape& shape);
Shape toShape(const Extents& extents);
Extents toExtents(const Shape& concrete);

/// Throws Error for negative sizes, for more than maxElements, and for an empty tensor with vast other axes.
std::int64_t elementCount(std::span<const std::int64_t> extents);

/// Throws Error, as elementCount() does, if the known sizes alone are too many.
void checkElementCount(std::span<const Dim> dims);

/// The product of the dimensions. Throws like checkElementCount().
Dim product(std::span<const Dim> dims);

/// The stride of each axis in row-major order, in elements.
Extents rowMajorStrides(const Extents& extents);

/// Broadcasts two shapes by NumPy's rule. Throws Error when they are incompatible.
Shape broadcast(const Shape& a, const Shape& b);

std::string toString(const Shape& shape); ///< "N×3×224×224", or "scalar"
std::string toString(const Extents& extents);

/// Reads "N×3×224×224", "Nx3x224x224", "N, 3, ?, ?" or "scalar". Throws Error.
Shape parseShape(std::string_view text);

} // namespace ty
