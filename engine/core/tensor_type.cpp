#include "engine/core/tensor_type.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::size_t entryAlignment = 16;
constexpr std::size_t maxListedEntries = 4;
constexpr int maxTableDepth = 16;

/// Counts the entries of nested tables too, because repeated nesting can make their number grow
/// exponentially.
std::int64_t countEntries(const TensorType& type, int depth) {
    if (depth > maxTableDepth)
        fail("tables are nested more than {} deep", maxTableDepth);
    std::int64_t count = std::ssize(type.entries);
    for (const TensorType& entry : type.entries)
        count += countEntries(entry, depth + 1);
    return count;
}

void collectLeaves(const TensorType& type, std::size_t offset, const std::string& path,
                   std::vector<Leaf>& leaves) {
    if (!type.isTable()) {
        const Extents extents = toExtents(type.shape);
        leaves.push_back({type.element, extents, elementCount(extents), offset, path});
    }
    for (std::size_t index = 0; index < type.entries.size(); ++index) {
        collectLeaves(type.entries[index], offset, std::format("{}[{}]", path, index), leaves);
        offset += paddedBytesOf(type.entries[index]);
    }
}

} // namespace

TensorType tableType(std::vector<TensorType> entries) {
    TensorType table{ElementType::Table, {std::ssize(entries)}, std::move(entries)};
    if (const std::int64_t count = countEntries(table, 0); count > maxTableEntries)
        fail("a table would have {} entries; the limit is {}", formatCount(count),
             formatCount(maxTableEntries));
    return table;
}

bool isConcrete(const TensorType& type) {
    return isConcrete(type.shape) &&
           std::ranges::all_of(type.entries, [](const TensorType& entry) { return isConcrete(entry); });
}

bool isExact(const TensorType& type) {
    return isExact(type.shape) &&
           std::ranges::all_of(type.entries, [](const TensorType& entry) { return isExact(entry); });
}

bool haveSameForm(const TensorType& a, const TensorType& b) {
    return a.element == b.element && a.rank() == b.rank() &&
           std::ranges::equal(a.entries, b.entries, haveSameForm);
}

void forgetDifferences(TensorType& type, const TensorType& other) {
    for (int axis = 0; axis < type.rank(); ++axis) {
        if (type.shape[axis] != other.shape[axis])
            type.shape[axis] = Dim();
    }
    for (std::size_t index = 0; index < type.entries.size(); ++index)
        forgetDifferences(type.entries[index], other.entries[index]);
}

bool holds(const TensorType& type, bool (*isWanted)(ElementType)) {
    return isWanted(type.element) ||
           std::ranges::any_of(type.entries, [&](const TensorType& entry) { return holds(entry, isWanted); });
}

std::size_t bytesOf(const TensorType& type) {
    if (!isConcrete(type.shape))
        fail("the size of {} is not known", toString(type));
    std::size_t bytes = product(type.shape).size() * bytesOf(type.element);
    for (const TensorType& entry : type.entries)
        bytes += paddedBytesOf(entry);
    return bytes;
}

std::size_t paddedBytesOf(const TensorType& entry) {
    return (bytesOf(entry) + entryAlignment - 1) / entryAlignment * entryAlignment;
}

std::vector<std::size_t> entryOffsets(const TensorType& table) {
    std::vector<std::size_t> offsets;
    std::size_t next = 0;
    for (const TensorType& entry : table.entries) {
        offsets.push_back(next);
        next += paddedBytesOf(entry);
    }
    return offsets;
}

std::vector<Leaf> leavesOf(const TensorType& type) {
    std::vector<Leaf> leaves;
    collectLeaves(type, 0, {}, leaves);
    return leaves;
}

std::string toString(const TensorType& type) {
    if (type.isNone())
        return "none";
    if (!type.isTable())
        return std::format("{} {}", nameOf(type.element), toString(type.shape));
    if (type.entries.empty())
        return "empty table";
    const bool isUniform = std::ranges::count(type.entries, type.entries[0]) == std::ssize(type.entries);
    const std::size_t listed = isUniform ? 1 : std::min(type.entries.size(), maxListedEntries);
    const std::string entries =
        join(std::span(type.entries).first(listed), ", ", [](const TensorType& entry) {
            return entry.isTable() ? "(" + toString(entry) + ")" : toString(entry);
        });
    return std::format("table of {}: {}{}", type.entries.size(), entries,
                       !isUniform && listed < type.entries.size() ? ", …" : "");
}

std::string keyOf(const TensorType& type) {
    return type.isTable() ? "(" + join(type.entries, ",", keyOf) + ")" : toString(type);
}

} // namespace ty
