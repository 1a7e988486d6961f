// PBM, PGM and PPM files: P1 to P3 in text, and P4 to P6 in bytes.

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/media/image_codecs.h"

#include <algorithm>

namespace ty {
namespace {

/// Takes the next number, past any blanks and comments. A bitmap's digits need no blanks between them.
std::int64_t takeNetpbmNumber(std::string_view& rest, std::size_t mostDigits = 9) {
    while (!rest.empty() && (rest[0] == '#' || std::isspace(static_cast<unsigned char>(rest[0])) != 0))
        rest.remove_prefix(rest[0] == '#' ? std::min(rest.find_first_of("\r\n"), rest.size()) : 1);
    const std::size_t digits = std::min({rest.find_first_not_of("0123456789"), rest.size(), mostDigits});
    const std::optional<std::int64_t> number = parseNumber<std::int64_t>(rest.substr(0, digits));
    if (!number)
        fail("the PPM image is cut short or damaged");
    rest.remove_prefix(digits);
    return *number;
}

} // namespace

Tensor decodeNetpbm(std::string_view content) {
    const int kind = content[1] - '1';
    const bool isText = kind < 3;
    const bool isBitmap = kind % 3 == 0;
    const std::int64_t channels = kind % 3 == 2 ? 3 : 1;
    content.remove_prefix(2);
    const std::int64_t width = takeNetpbmNumber(content);
    const std::int64_t height = takeNetpbmNumber(content);
    const std::int64_t white = isBitmap ? 1 : takeNetpbmNumber(content);
    const std::int64_t count = elementCount(Extents{height, width, channels});
    const std::int64_t rowBytes =
        isBitmap && !isText ? (width + 7) / 8 : width * channels * (white > 255 && !isText ? 2 : 1);
    // One blank ends the header.
    if (white < 1 || white > 65'535 || std::ssize(content) < 1 + height * rowBytes)
        fail("the PPM image is cut short or damaged");
    content.remove_prefix(1);

    const auto byteAt = [&](std::int64_t at) -> std::int64_t {
        return static_cast<unsigned char>(content[at]);
    };
    const auto levelAt = [&](std::int64_t at) {
        if (isText)
            return takeNetpbmNumber(content, isBitmap ? 1 : 9);
        if (isBitmap)
            return byteAt(at / width * rowBytes + at % width / 8) >> (7 - at % width % 8) & 1;
        return white > 255 ? byteAt(2 * at) * 256 + byteAt(2 * at + 1) : byteAt(at);
    };
    return makeImage({1, height, width, channels}, [&](unsigned char* pixels) {
        for (std::int64_t at = 0; at < count; ++at) {
            const std::int64_t level = std::min(levelAt(at), white);
            pixels[at] =
                static_cast<unsigned char>(((isBitmap ? 1 - level : level) * 255 + white / 2) / white);
        }
    });
}

} // namespace ty
