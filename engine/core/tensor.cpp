#include "engine/core/tensor.h"

#include "engine/core/aligned_bytes.h"
#include "engine/core/error.h"
#include "engine/core/escapes.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>
#include <ranges>
#include <xxhash.h>

namespace ty {

static_assert(std::endian::native == std::endian::little,
              "every file format here stores tensors little-endian");

namespace {

using StringLength = std::uint64_t;

/// Copies the strings that `data` points to, in their serialised form, and points it at the copies.
AlignedBytes adoptStrings(const TensorType& type, std::byte* data) {
    std::vector<std::span<std::string_view>> groups;
    std::size_t bytes = 0;
    for (const Leaf& leaf : leavesOf(type)) {
        if (leaf.element != ElementType::String)
            continue;
        for (const std::string_view text :
             groups.emplace_back(reinterpret_cast<std::string_view*>(data + leaf.offset), leaf.count))
            bytes += sizeof(StringLength) + text.size();
    }
    AlignedBytes copies(bytes);
    std::byte* next = copies.data();
    for (std::string_view& text : groups | std::views::join) {
        const StringLength length = text.size();
        std::memcpy(next, &length, sizeof length);
        std::byte* start = next + sizeof length;
        next = std::ranges::copy(asBytes(text), start).out;
        text = asText({start, next});
    }
    return copies;
}

std::vector<std::string_view> splitSerialisedStrings(std::string_view rest) {
    std::vector<std::string_view> texts;
    while (!rest.empty()) {
        StringLength length = 0;
        rest.copy(reinterpret_cast<char*>(&length), sizeof length);
        if (rest.size() < sizeof length || length > rest.size() - sizeof length)
            fail("its strings are cut short");
        texts.push_back(rest.substr(sizeof length, length));
        rest.remove_prefix(sizeof length + length);
    }
    return texts;
}

Tensor fromStringViews(const Extents& extents, const std::vector<std::string_view>& texts) {
    if (elementCount(extents) != std::ssize(texts))
        fail("shape {} needs {} strings, but there are {}", toString(extents), elementCount(extents),
             texts.size());
    return Tensor(
        TensorView{{ElementType::String, toShape(extents)}, std::as_bytes(std::span(texts)).data()});
}

} // namespace

struct Tensor::Storage {
    TensorType type;
    Extents extents;
    std::int64_t size = 0;
    AlignedBytes bytes;
    AlignedBytes strings;
    std::once_flag hashed;
    std::string hash;
    std::atomic<bool> isDeferred;
    std::mutex computing;
    std::function<void(std::byte*)> deferredFill;
};

Tensor::Tensor() : Tensor(fromValues(ElementType::F32, {}, {0})) {}

Tensor::Tensor(TensorType type, const std::function<void(std::byte*)>& fill)
    : storage_(std::make_shared<Storage>()) {
    if (type.shape.size() > maxRank)
        fail("a tensor has {} dimensions; the limit is {}", type.shape.size(), maxRank);
    storage_->extents = toExtents(type.shape);
    storage_->size = elementCount(storage_->extents);
    storage_->bytes = AlignedBytes(bytesOf(type));
    fill(storage_->bytes.data());
    if (!isNumber(type.element))
        storage_->strings = adoptStrings(type, storage_->bytes.data());
    storage_->type = std::move(type);
}

Tensor::Tensor(ElementType element, const Extents& extents, const std::function<void(std::byte*)>& fill)
    : Tensor(TensorType{element, toShape(extents)}, fill) {}

Tensor::Tensor(const TensorView& view)
    : Tensor(view.type, [&](std::byte* data) { std::copy_n(view.data, bytesOf(view.type), data); }) {}

Tensor Tensor::deferred(TensorType type, std::string_view recipe, std::function<void(std::byte*)> fill) {
    Tensor tensor;
    Storage& storage = *tensor.storage_;
    storage.extents = toExtents(type.shape);
    storage.size = elementCount(storage.extents);
    storage.type = std::move(type);
    storage.isDeferred = true;
    storage.deferredFill = std::move(fill);
    std::call_once(storage.hashed,
                   [&] { storage.hash = hashOf(asBytes(keyOf(storage.type).append(recipe))); });
    return tensor;
}

Tensor Tensor::fromBytes(ElementType element, const Extents& extents, std::span<const std::byte> bytes) {
    if (element == ElementType::String)
        return fromStringViews(extents, splitSerialisedStrings(asText(bytes)));
    if (element == ElementType::Table)
        fail("a table cannot be read from plain bytes");
    const std::size_t needed = elementCount(extents) * bytesOf(element);
    if (bytes.size() != needed) {
        fail("{} {} needs {} bytes of data, but there are {}{}", nameOf(element), toString(extents), needed,
             bytes.size(), bytes.size() < needed ? "; it may have been cut short" : "");
    }
    return {element, extents, [&](std::byte* data) { std::ranges::copy(bytes, data); }};
}

Tensor Tensor::generate(ElementType element, const Extents& extents,
                        const std::function<double(std::int64_t)>& valueAt) {
    const std::int64_t count = elementCount(extents);
    return {element, extents, [&](std::byte* data) {
                for (std::int64_t index = 0; index < count; ++index) {
                    // A fast path, because new weights are f32 and the user waits for them.
                    if (element == ElementType::F32)
                        reinterpret_cast<float*>(data)[index] = static_cast<float>(valueAt(index));
                    else
                        storeElement(element, data, index, valueAt(index));
                }
            }};
}

Tensor Tensor::fromValues(ElementType element, const Extents& extents, const std::vector<double>& values) {
    if (elementCount(extents) != std::ssize(values))
        fail("shape {} needs {} values, but there are {}", toString(extents), elementCount(extents),
             values.size());
    return generate(element, extents, [&](std::int64_t index) { return values[index]; });
}

Tensor Tensor::fromIntegers(const std::vector<std::int64_t>& values) {
    return fromBytes(ElementType::I64, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

Tensor Tensor::fromStrings(const Extents& extents, const std::vector<std::string>& values) {
    return fromStringViews(extents, {values.begin(), values.end()});
}

Tensor Tensor::tableOf(const std::vector<Tensor>& entries) {
    std::vector<TensorType> types;
    std::ranges::transform(entries, std::back_inserter(types), &Tensor::type);
    const TensorType table = tableType(std::move(types));
    return {table, [&](std::byte* data) {
                auto entry = entries.begin();
                for (const std::size_t offset : entryOffsets(table))
                    std::ranges::copy((entry++)->bytes(), data + offset);
            }};
}

ElementType Tensor::element() const { return storage_->type.element; }

const Extents& Tensor::extents() const { return storage_->extents; }

const TensorType& Tensor::type() const { return storage_->type; }

std::int64_t Tensor::size() const { return storage_->size; }

std::span<const std::byte> Tensor::bytes() const {
    Storage& storage = *storage_;
    if (storage.isDeferred) {
        const std::scoped_lock lock(storage.computing);
        if (storage.isDeferred) {
            storage.bytes = AlignedBytes(bytesOf(storage.type));
            storage.deferredFill(storage.bytes.data());
            storage.deferredFill = nullptr; // Releases whatever the function captured.
            storage.isDeferred = false;
        }
    }
    return {storage.bytes.data(), storage.bytes.size()};
}

Tensor Tensor::unkept() const {
    const std::scoped_lock lock(storage_->computing);
    return storage_->isDeferred ? Tensor(type(), storage_->deferredFill) : *this;
}

Tensor Tensor::convertedTo(ElementType target) const {
    if (target == element())
        return *this;
    return generate(target, extents(), [this](std::int64_t index) { return at(index); });
}

std::vector<Tensor> Tensor::entries() const {
    std::vector<Tensor> list;
    for (const std::size_t offset : entryOffsets(type()))
        list.emplace_back(TensorView{type().entries[list.size()], bytes().data() + offset});
    return list;
}

Tensor Tensor::leaf(const Leaf& leaf) const {
    return type().isTable()
               ? Tensor(TensorView{{leaf.element, toShape(leaf.extents)}, bytes().data() + leaf.offset})
               : *this;
}

std::span<const std::byte> Tensor::serialised() const {
    return isNumber(element()) ? bytes() : std::span(storage_->strings.data(), storage_->strings.size());
}

const std::string& Tensor::contentHash() const {
    std::call_once(storage_->hashed, [this] {
        std::string header = keyOf(type());
        for (const Tensor& entry : entries())
            header += entry.contentHash();
        storage_->hash = hashOf(serialised(), XXH3_64bits(header.data(), header.size()));
    });
    return storage_->hash;
}

bool Tensor::operator==(const Tensor& other) const {
    return storage_ == other.storage_ ||
           (type() == other.type() && asText(serialised()) == asText(other.serialised()) &&
            entries() == other.entries());
}

std::string hashOf(std::span<const std::byte> bytes, std::uint64_t seed) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
    return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string formatElement(const Tensor& tensor, std::int64_t index) {
    if (tensor.element() == ElementType::String)
        return quoteBytes(tensor.values<std::string_view>()[index]);
    return formatNumber(tensor.element(), tensor.bytes().data(), index);
}

} // namespace ty
