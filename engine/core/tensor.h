#pragma once

#include "engine/core/shape.h"

#include <functional>
#include <memory>

namespace ty {

/// Row-major values in an immutable shared buffer: copying a Tensor copies no data.
class Tensor {
public:
    /// An f32 scalar, zero.
    Tensor();

    /// `fill` gets the only chance to write the buffer, and must write all of it.
    Tensor(ElementType element, Extents extents, const std::function<void(std::byte*)>& fill);

    /// Throws Error unless `bytes` has exactly the size that the shape needs.
    static Tensor fromBytes(ElementType element, Extents extents, std::span<const std::byte> bytes);
    static Tensor generate(ElementType element, Extents extents,
                           const std::function<double(std::int64_t)>& valueAt);
    static Tensor fromValues(ElementType element, Extents extents, const std::vector<double>& values);
    static Tensor fromIntegers(const std::vector<std::int64_t>& values);

    ElementType element() const;
    const Extents& extents() const;
    TensorType type() const { return {element(), toShape(extents())}; }
    std::int64_t size() const;
    std::span<const std::byte> bytes() const;

    template <class T>
    std::span<const T> values() const {
        return {reinterpret_cast<const T*>(bytes().data()), bytes().size() / sizeof(T)};
    }
    double at(std::int64_t index) const { return loadElement(element(), bytes().data(), index); }

    Tensor convertedTo(ElementType target) const;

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

/// One element, with every digit that it holds.
std::string formatElement(const Tensor& tensor, std::int64_t index);

} // namespace ty
