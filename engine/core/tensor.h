#pragma once

#include "engine/core/tensor_type.h"

#include <functional>
#include <memory>

namespace ty {

/// A concrete value in memory that someone else owns.
struct TensorView {
    TensorType type;
    const std::byte* data = nullptr;
};

/// Row-major values in an immutable shared buffer: copying a Tensor copies no data. It may be a table.
class Tensor {
public:
    /// An f32 scalar, zero.
    Tensor();

    /// `fill` gets the only chance to write the buffer, and must write all of it. The strings that it
    /// points to are copied.
    Tensor(TensorType type, const std::function<void(std::byte*)>& fill);
    Tensor(ElementType element, const Extents& extents, const std::function<void(std::byte*)>& fill);
    explicit Tensor(const TensorView& view);

    /// Reads what serialised() gives. Throws Error unless `bytes` has exactly the size that the shape needs.
    static Tensor fromBytes(ElementType element, const Extents& extents, std::span<const std::byte> bytes);
    static Tensor generate(ElementType element, const Extents& extents,
                           const std::function<double(std::int64_t)>& valueAt);
    static Tensor fromValues(ElementType element, const Extents& extents, const std::vector<double>& values);
    static Tensor fromIntegers(const std::vector<std::int64_t>& values);
    static Tensor fromStrings(const Extents& extents, const std::vector<std::string>& values);
    static Tensor tableOf(const std::vector<Tensor>& entries);

    /// A tensor of numbers that `fill` computes when they are first read. The values must depend only on
    /// `recipe`, from which the content hash is derived, so a cache lookup does not have to compute them.
    static Tensor deferred(TensorType type, std::string_view recipe, std::function<void(std::byte*)> fill);
    static Tensor none() {
        return {noneType(), [](std::byte*) {}};
    }

    ElementType element() const;
    const Extents& extents() const;
    const TensorType& type() const;
    std::int64_t size() const;
    std::span<const std::byte> bytes() const;
    TensorView view() const { return {type(), bytes().data()}; }

    template <class T>
    std::span<const T> values() const {
        return {reinterpret_cast<const T*>(bytes().data()), bytes().size() / sizeof(T)};
    }

    /// The element at a flat index. The element type must be numeric.
    double at(std::int64_t index) const { return loadElement(element(), bytes().data(), index); }
    /// The same values. If they are deferred, they are computed for the result alone, and so freed with it.
    Tensor unkept() const;

    Tensor convertedTo(ElementType target) const;

    /// The entries of a table. Empty for a plain tensor.
    std::vector<Tensor> entries() const;
    Tensor leaf(const Leaf& leaf) const;

    /// The elements as a file or a message holds them: numbers as they are, and each string after its
    /// length in eight bytes. Not for tables.
    std::span<const std::byte> serialised() const;

    /// 32 hexadecimal digits that stand for the type, shape and values. Computed once.
    const std::string& contentHash() const;
    bool operator==(const Tensor& other) const;

private:
    struct Storage;
    std::shared_ptr<Storage> storage_;
};

/// 32 hexadecimal digits. Fast, and not meant to resist forgery.
std::string hashOf(std::span<const std::byte> bytes, std::uint64_t seed = 0);

inline std::span<const std::byte> asBytes(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view asText(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// One element, with every digit that it holds. A string is quoted and escaped.
std::string formatElement(const Tensor& tensor, std::int64_t index);

} // namespace ty
