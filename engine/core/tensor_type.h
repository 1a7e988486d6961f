#pragma once

#include "engine/core/shape.h"

namespace ty {

inline constexpr std::int64_t maxTableEntries = 1 << 16;

/// The type of a value: a tensor, or a table, which is an ordered list of values.
/// In memory a table is its entries one after another, so whatever routes bytes routes tables too.
struct TensorType {
    ElementType element = ElementType::F32;
    Shape shape;                     ///< A table's is its length.
    std::vector<TensorType> entries; ///< Only of a table.

    int rank() const { return static_cast<int>(shape.size()); }
    bool isTable() const { return element == ElementType::Table; }
    bool isNone() const { return element == ElementType::None; }
    bool operator==(const TensorType&) const = default;
};

/// Throws Error for too many entries, or too deep a nesting.
TensorType tableType(std::vector<TensorType> entries);

/// Of an optional value that is absent. It counts as an empty list, so nothing looks for its elements.
inline TensorType noneType() { return {ElementType::None, {0}}; }

bool isConcrete(const TensorType& type);

/// Whether it has such elements, in a table's entries too.
bool holds(const TensorType& type, bool (*isWanted)(ElementType));

/// The size of a concrete value.
std::size_t bytesOf(const TensorType& type);

/// Where each entry of a concrete table starts.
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

/// Differs for any two types.
std::string keyOf(const TensorType& type);

} // namespace ty
