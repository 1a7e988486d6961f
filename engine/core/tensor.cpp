#include "engine/core/tensor.h"

#include "engine/core/aligned_bytes.h"
#include "engine/core/error.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <xxhash.h>

namespace ty {

static_assert(std::endian::native == std::endian::little,
              "every file format here stores tensors little-endian");

struct Tensor::Storage {
    ElementType element{};
    Extents extents;
    AlignedBytes bytes;
    std::once_flag hashed;
    std::string hash;
};

Tensor::Tensor() : Tensor(fromValues(ElementType::F32, {}, {0})) {}

Tensor::Tensor(ElementType element, Extents extents, const std::function<void(std::byte*)>& fill)
    : storage_(std::make_shared<Storage>()) {
    if (extents.size() > maxRank)
        fail("a tensor has {} dimensions; the limit is {}", extents.size(), maxRank);
    storage_->element = element;
    storage_->bytes = AlignedBytes(elementCount(extents) * bytesOf(element));
    storage_->extents = std::move(extents);
    fill(storage_->bytes.data());
}

Tensor Tensor::fromBytes(ElementType element, Extents extents, std::span<const std::byte> bytes) {
    const std::size_t needed = elementCount(extents) * bytesOf(element);
    if (bytes.size() != needed) {
        fail("{} {} needs {} bytes of data, but there are {}{}", nameOf(element), toString(extents), needed,
             bytes.size(), bytes.size() < needed ? "; it may have been cut short" : "");
    }
    return {element, std::move(extents), [&](std::byte* data) { std::ranges::copy(bytes, data); }};
}

Tensor Tensor::generate(ElementType element, Extents extents,
                        const std::function<double(std::int64_t)>& valueAt) {
    const std::int64_t count = elementCount(extents);
    return {element, std::move(extents), [&](std::byte* data) {
                for (std::int64_t index = 0; index < count; ++index)
                    storeElement(element, data, index, valueAt(index));
            }};
}

Tensor Tensor::fromValues(ElementType element, Extents extents, const std::vector<double>& values) {
    if (elementCount(extents) != std::ssize(values))
        fail("shape {} needs {} values, but there are {}", toString(extents), elementCount(extents),
             values.size());
    return generate(element, std::move(extents), [&](std::int64_t index) { return values[index]; });
}

Tensor Tensor::fromIntegers(const std::vector<std::int64_t>& values) {
    return fromBytes(ElementType::I64, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

ElementType Tensor::element() const { return storage_->element; }

const Extents& Tensor::extents() const { return storage_->extents; }

std::int64_t Tensor::size() const { return static_cast<std::int64_t>(bytes().size() / bytesOf(element())); }

std::span<const std::byte> Tensor::bytes() const { return {storage_->bytes.data(), storage_->bytes.size()}; }

Tensor Tensor::convertedTo(ElementType target) const {
    if (target == element())
        return *this;
    return generate(target, extents(), [this](std::int64_t index) { return at(index); });
}

const std::string& Tensor::contentHash() const {
    std::call_once(storage_->hashed, [this] {
        const std::string header = toString(type());
        storage_->hash = hashOf(bytes(), XXH3_64bits(header.data(), header.size()));
    });
    return storage_->hash;
}

bool Tensor::operator==(const Tensor& other) const {
    return storage_ == other.storage_ || (element() == other.element() && extents() == other.extents() &&
                                          asText(bytes()) == asText(other.bytes()));
}

std::string hashOf(std::span<const std::byte> bytes, std::uint64_t seed) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
    return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string formatElement(const Tensor& tensor, std::int64_t index) {
    if (tensor.element() == ElementType::Bool)
        return tensor.at(index) != 0 ? "true" : "false";
    if (isHalf(tensor.element()))
        return std::format("{}", static_cast<float>(tensor.at(index)));
    return withNativeType(tensor.element(),
                          [&]<class T>(T) { return std::format("{}", tensor.values<T>()[index]); });
}

} // namespace ty
