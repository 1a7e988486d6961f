#pragma once

#include "engine/core/shape.h"

namespace ty {

inline constexpr std::int64_t maxTableEntries = 1 << 16;

/// The type of a value: a tensor, or a table, which is an ordered list of values.
/// In memory a table is its entries one after another, so whatever routes bytes routes tables too.
struct TensorType {
    ElementType element = ElementType::F32;
    Shape shape;                     ///< For a table, one dimension: the number of entries.
    std::vector<TensorType> entries; ///< Empty unless this is a table.

    int rank() const { return static_cast<int>(shape.size()); }
    bool isTable() const { return element == ElementType::Table; }
    bool isNone() const { return element == ElementType::None; }
    bool operator==(const TensorType&) const = default;
};

/// Throws Error for too many entries, or too deep a nesting.
TensorType tableType(std::vector<TensorType> entries);

/// The type of an absent optional value. Its shape is {0}, so no code tries to read its elements.
inline TensorType noneType() { return {ElementType::None, {0}}; }

bool isConcrete(const TensorType& type);
bool isExact(const TensorType& type);

/// Whether the types differ at most in the sizes of their axes.
bool haveSameForm(const TensorType& a, const TensorType& b);

/// Makes each size unknown in which `other`, which has the same form, differs.
void forgetDifferences(TensorType& type, const TensorType& other);

/// Whether `isWanted` accepts the element type of the value, or of any of its table entries.
bool holds(const TensorType& type, bool (*isWanted)(ElementType));

/// The size of a concrete value, in bytes.
std::size_t bytesOf(const TensorType& type);

/// The size of a concrete value as an entry of a table, up to where the next entry starts.
std::size_t paddedBytesOf(const TensorType& entry);

/// The byte offset of each entry of a concrete table.
std::vector<std::size_t> entryOffsets(const TensorType& table);

/// One of the tensors that a concrete value consists of.
struct Leaf {
    ElementType element{};
    Extents extents;
    std::int64_t count = 0;
    std::size_t offset = 0;
    std::string path; ///< "[1][0]", or empty when the value is no table.
};
std::vector<Leaf> leavesOf(const TensorType& type);

/// "f32 N×3×224×224", or "table of 2: f32 4, i64 scalar". A long table is abridged.
std::string toString(const TensorType& type);

/// Text that identifies the type. Unlike toString, it never abridges a table.
std::string keyOf(const TensorType& type);

} // namespace ty
