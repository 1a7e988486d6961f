#include "engine/inspect/tensor_elements.h"

#include <cstring>
#include <mutex>

namespace ty {
namespace {

/// A lookup table with the value of every bit pattern of a half or low-bit type, since decoding is slow.
const std::vector<float>& decodingTable(ElementType type) {
    static std::array<std::vector<float>, elementTypes.size()> tables;
    static std::array<std::once_flag, elementTypes.size()> filled;
    const auto slot = static_cast<std::size_t>(type);
    std::call_once(filled[slot], [&] {
        for (unsigned next = 0; next < 1U << 8 * bytesOf(type); ++next) {
            const auto code = static_cast<std::uint16_t>(next);
            tables[slot].push_back(
                static_cast<float>(loadElement(type, reinterpret_cast<const std::byte*>(&code), 0)));
        }
    });
    return tables[slot];
}

template <class T, class Decode>
void decodeElements(const T* first, std::int64_t stride, std::span<double> numbers, const Decode& decode) {
    double* next = numbers.data();
    const std::int64_t count = std::ssize(numbers);
    if (stride == 1) {
#pragma omp simd
        for (std::int64_t at = 0; at < count; ++at)
            next[at] = static_cast<double>(decode(first[at]));
    } else {
        for (std::int64_t at = 0; at < count; ++at)
            next[at] = static_cast<double>(decode(first[at * stride]));
    }
}

} // namespace

void loadNumbers(const Tensor& tensor, std::int64_t start, std::int64_t stride, std::span<double> numbers) {
    const ElementType type = tensor.element();
    const auto load = [&]<class T>(T, const auto& decode) {
        decodeElements(tensor.values<T>().data() + start, stride, numbers, decode);
    };
    if (type == ElementType::String) {
        load(std::string_view(), [](std::string_view text) { return text.size(); });
    } else if (isHalf(type) || isLowBit(type)) {
        const auto lookUp = [table = decodingTable(type).data()](std::size_t code) { return table[code]; };
        isHalf(type) ? load(std::uint16_t(), lookUp) : load(std::uint8_t(), lookUp);
    } else {
        withNativeType(type, [&](auto zero) { load(zero, std::identity()); });
    }
}

Tensor elementsAt(const Tensor& tensor, std::span<const std::int64_t> indices, const Extents& extents) {
    const std::size_t size = bytesOf(tensor.element());
    const std::byte* source = tensor.bytes().data();
    return {tensor.element(), extents, [&](std::byte* data) {
                for (const std::int64_t index : indices) {
                    std::memcpy(data, source + index * size, size);
                    data += size;
                }
            }};
}

} // namespace ty
