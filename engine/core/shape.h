#pragma once

#include "engine/core/element_type.h"

#include <span>
#include <string>
#include <vector>

namespace ty {

inline constexpr std::size_t maxRank = 32;
inline constexpr std::int64_t maxElements = std::int64_t{1} << 40;

/// The concrete sizes of a tensor's axes. Unlike a Shape, it has no symbols or unknown sizes.
using Extents = std::vector<std::int64_t>;

/// One dimension while editing: a number, a symbol such as N, or unknown.
class Dim {
public:
    Dim() = default;
    Dim(std::int64_t size) : size_(size) {} // NOLINT(google-explicit-constructor): a number is a dimension
    static Dim named(std::string symbol);

    bool isKnown() const { return size_ >= 0; }
    bool isSymbol() const { return symbol_ != nullptr; }
    std::int64_t size() const { return size_; }
    const std::string& symbol() const;

    /// True only when no choice of the symbols could make the two equal.
    bool conflictsWith(const Dim& other) const {
        return isKnown() && other.isKnown() && size_ != other.size_;
    }
    bool operator==(const Dim&) const = default;

private:
    std::int64_t size_ = -1;
    const std::string* symbol_ = nullptr; ///< Interned, so that shapes copy as plain bytes.
};

using Shape = std::vector<Dim>;

bool isConcrete(const Shape& shape);
Shape toShape(const Extents& extents);
Extents toExtents(const Shape& concrete);

/// Throws Error for negative sizes, for more than maxElements, and for an empty tensor with vast other axes.
std::int64_t elementCount(std::span<const std::int64_t> extents);

/// The product of the dimensions. A single symbol multiplied only by ones is kept; any other product with a
/// symbolic or unknown size is unknown, unless a factor is zero.
Dim product(std::span<const Dim> dims);

/// The stride of each axis in row-major order, in elements.
Extents rowMajorStrides(const Extents& extents);

/// Broadcasts two shapes by NumPy's rule. Throws Error when they are incompatible.
Shape broadcast(const Shape& a, const Shape& b);

std::string toString(const Dim& dim);
std::string toString(const Shape& shape); ///< "N×3×224×224", or "scalar"
std::string toString(const Extents& extents);

/// Reads "N×3×224×224", "Nx3x224x224", "N, 3, ?, ?" or "scalar". Throws Error.
Shape parseShape(std::string_view text);

} // namespace ty
