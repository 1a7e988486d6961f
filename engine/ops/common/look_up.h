#pragma once

#include "engine/ops/common/rules.h"

#include <unordered_map>

/// Helpers for operators that keep lists of learnt values in their attributes, and look values up in them.
namespace ty::ops {

/// A list that is empty by default, or a tensor. It can be very long, so the inspector does not show it.
AttributeSpec learntAttribute(std::string name, AttributeKind kind, std::string help);

/// ONNX has an attribute for each type of list. This returns the one of `names` that the node has, as a
/// vector. Throws Error if it has several.
std::optional<Tensor> findListAmong(const NodeContext& context, const Texts& names);
/// Like findListAmong(), but throws Error if the node has none.
Tensor listAmong(const NodeContext& context, const Texts& names);

/// Throws Error unless the attribute `name`, which has `count` values, has the `expected` number.
void requireLength(std::string_view name, std::int64_t count, std::int64_t expected);

/// Copies one element of `values` into a buffer of their type. A string still belongs to `values`.
void copyElement(const Tensor& values, std::int64_t from, std::byte* result, std::int64_t to);

/// Finds the position of a value among keys, which are strings or numbers. NaN equals NaN.
class KeyIndex {
public:
    /// Which position a key has if it is listed twice.
    enum class Repeats : std::uint8_t { First, Last };

    KeyIndex(Tensor keys, Repeats repeats);

    /// Looks for an element of a buffer that has the keys' type. Returns -1 if it is not a key.
    std::int64_t find(const std::byte* data, std::int64_t at) const;

private:
    std::string_view bytesAt(const std::byte* data, std::int64_t at) const;

    Tensor keys_;
    std::unordered_map<std::string_view, std::int64_t> positions_;
};

} // namespace ty::ops
