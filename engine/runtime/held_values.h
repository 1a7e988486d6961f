#pragma once

#include "engine/core/aligned_bytes.h"
#include "engine/runtime/input_types.h"

/// Copies of values that outlive an iteration of a Loop. Their memory grows by doubling and is used again, so
/// appending takes constant time on average, and a second run allocates nothing unless there are strings.
namespace ty {

/// Values one after another.
class GrowingBytes {
public:
    void clear();
    /// Takes up `room` bytes, at least the value's own. Its strings are copied too.
    void append(ValueRef value, std::size_t room);

    const std::byte* data() const { return bytes_.data(); }
    std::span<std::byte> memory() { return {bytes_.data(), size_}; }
    std::size_t size() const { return size_; }

private:
    AlignedBytes bytes_{0};
    std::size_t size_ = 0;
    std::vector<Tensor> withStrings_;
};

/// The latest of a series of values.
class HeldValue {
public:
    void assign(ValueRef value);
    ValueRef get() const { return {&type_, bytes_.data()}; }
    std::span<std::byte> memory() { return bytes_.memory(); }

private:
    TensorType type_;
    GrowingBytes bytes_;
};

/// Tensors of one type, stacked along a new first axis.
class StackedValues {
public:
    void clear();
    /// Throws Error, starting with `name`, unless the value is a tensor with the type of the others.
    void append(ValueRef value, const std::string& name);
    /// `whenEmpty` is the type that one of the values would have had.
    void finish(const TensorType& whenEmpty);
    ValueRef get() const { return {&whole_, bytes_.data()}; }

private:
    TensorType each_;
    TensorType whole_;
    std::int64_t count_ = 0;
    GrowingBytes bytes_;
};

/// A series of values, whose types may differ.
class KeptValues {
public:
    void clear();
    void append(ValueRef value);
    ValueRef at(std::int64_t index) const;

private:
    struct Place {
        std::size_t type = 0;
        std::size_t offset = 0;
    };

    std::vector<TensorType> types_; ///< One for each change of type. It may hold more, from an earlier run.
    std::vector<Place> places_;
    GrowingBytes bytes_;
};

/// A table that is appended to in place.
class GrowingTable {
public:
    /// Throws Error unless the value is a table.
    void assign(ValueRef table);
    void append(ValueRef entry);
    /// A negative position counts from the end. Throws Error if there is no such entry.
    ValueRef at(std::int64_t position) const;
    const std::int64_t& length() const { return length_; }
    void finish();
    ValueRef get() const { return {&type_, bytes_.data()}; }

private:
    TensorType type_; ///< Until finish(), its entries may include those of a longer run.
    std::int64_t length_ = 0;
    std::vector<std::size_t> offsets_;
    GrowingBytes bytes_;
};

} // namespace ty
