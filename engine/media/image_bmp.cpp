#include "engine/core/error.h"
#include "engine/media/image_codecs.h"

#include <algorithm>
#include <bit>

namespace ty {
namespace {

/// The little-endian number of up to four bytes at `offset`.
std::uint32_t bmpField(std::string_view content, std::uint64_t offset, std::size_t size = 4) {
    if (offset + size > content.size())
        fail("the BMP image is cut short");
    std::uint32_t number = 0;
    content.copy(reinterpret_cast<char*>(&number), size, offset);
    return number;
}

/// Which bits of a pixel are red, green, blue and, if there is one, alpha.
std::vector<std::uint32_t> bmpMasks(std::string_view content) {
    constexpr std::uint32_t bitFields = 3;
    constexpr std::uint32_t headerWithAlpha = 56;
    const std::uint32_t compression = bmpField(content, 30);
    if (compression == 0)
        return {0xFF0000, 0xFF00, 0xFF};
    if (compression != bitFields)
        fail("compressed BMP images are not supported");
    std::vector masks{bmpField(content, 54), bmpField(content, 58), bmpField(content, 62)};
    if (bmpField(content, 14) >= headerWithAlpha && bmpField(content, 66) != 0)
        masks.push_back(bmpField(content, 66));
    if (!std::ranges::all_of(masks, [](std::uint32_t mask) { return std::popcount(mask) == 8; }))
        fail("BMP images without 8 bits for each colour are not supported");
    return masks;
}

} // namespace

Tensor decodeBmp(std::string_view content) {
    const std::uint64_t headerBytes = bmpField(content, 14);
    const std::int64_t width = static_cast<std::int32_t>(bmpField(content, 18));
    const std::int64_t signedHeight = static_cast<std::int32_t>(bmpField(content, 22));
    const std::int64_t height = std::abs(signedHeight);
    const std::uint32_t bits = bmpField(content, 28, 2);
    if (headerBytes < 40 || (bits != 1 && bits != 4 && bits != 8 && bits != 24 && bits != 32))
        fail("only Windows BMP images of 1, 4, 8, 24 or 32 bits a pixel are supported");
    const std::vector<std::uint32_t> masks = bmpMasks(content);
    const std::int64_t rowBytes = (width * bits + 31) / 32 * 4;

    const auto pixelAt = [&](std::int64_t row, std::int64_t column) {
        const std::int64_t storedRow = signedHeight < 0 ? row : height - 1 - row;
        const std::uint32_t stored =
            bmpField(content, bmpField(content, 10) + storedRow * rowBytes + column * bits / 8,
                     std::max(bits / 8, 1U));
        if (bits > 8)
            return stored;
        const std::uint32_t index = stored >> (8 - bits - column * bits % 8) & ((1U << bits) - 1);
        return bmpField(content, 14 + headerBytes + 4 * index);
    };
    return makeImage({1, height, width, std::ssize(masks)}, [&](unsigned char* pixels) {
        for (std::int64_t at = 0; at < height * width; ++at) {
            const std::uint32_t pixel = pixelAt(at / width, at % width);
            for (const std::uint32_t mask : masks)
                *pixels++ = (pixel & mask) >> std::countr_zero(mask);
        }
    });
}

} // namespace ty
