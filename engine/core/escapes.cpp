#include "engine/core/escapes.h"

#include "engine/core/error.h"

#include <algorithm>
#include <array>

#include <charconv>
#include <unicode/utf8.h>

namespace ty {
namespace {

constexpr std::string_view escapedBytes = "\n\t\r\"\\";
constexpr std::string_view escapeLetters = "ntr\"\\";

/// Controls, and characters that have no width or reorder their neighbours.
constexpr std::array<std::pair<UChar32, UChar32>, 8> invisibleRanges{{{0, 0x1F},
                                                                      {0x7F, 0xA0},
                                                                      {0xAD, 0xAD},
                                                                      {0x61C, 0x61C},
                                                                      {0x200B, 0x200F},
                                                                      {0x2028, 0x202F},
                                                                      {0x2060, 0x206F},

                                                                      {0xFEFF, 0xFEFF}}};

/// The bytes in the visible UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t visibleLength(std::string_view text) {
    std::int32_t length = 0;
    UChar32 code = 0;
    const auto most = static_cast<std::int32_t>(std::min<std::size_t>(text.size(), U8_MAX_LENGTH));
    U8_NEXT(text.data(), length, most, code); // NOLINT(bugprone-inc-dec-in-conditions): the macro is ICU's.
    const bool isInvisible = std::ranges::any_of(
        invisibleRanges, [code](const auto& range) { return code >= range.first && code <= range.second; });
    return code < 0 || isInvisible ? 0 : length;
}

/// Consumes what follows a backslash.
char takeEscaped(std::string_view& rest) {
    if (const std::size_t known = rest.empty() ? std::string_view::npos : escapeLetters.find(rest[0]);
        known != std::string_view::npos) {
        rest.remove_prefix(1);
        return escapedBytes[known];
    }
    unsigned char byte = 0;
    if (rest.size() < 3 || rest[0] != 'x' ||
        std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr != &rest[1] + 2)
        fail(R"(a backslash must start \n, \t, \r, \", \\ or \x with two hexadecimal digits)");
    rest.remove_prefix(3);
    return static_cast<char>(byte);
}

} // namespace

std::string quoteBytes(std::string_view bytes) {
    std::string text = "\"";
    while (!bytes.empty()) {
        const std::size_t length = visibleLength(bytes);
        if (const std::size_t known = escapedBytes.find(bytes[0]); known != std::string_view::npos)
            text += {'\\', escapeLetters[known]};
        else if (length == 0)
            text += std::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
        else
            text += bytes.substr(0, length);
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return text + '"';
}

std::string takeQuoted(std::string_view& rest) {
    std::string bytes;
    for (rest.remove_prefix(1); !rest.empty();) {
        const char next = rest[0];
        rest.remove_prefix(1);
        if (next == '"')
            return bytes;
        bytes += next == '\\' ? takeEscaped(rest) : next;
    }
    fail("a closing \" is missing");
}

} // namespace ty
