#pragma once

#include "engine/core/text.h"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

/// Walks UTF-8. The text must be valid unless a function says otherwise.
namespace ty::tokenizing {

constexpr std::string_view replacementCharacter = "\xEF\xBF\xBD";

/// Returns the code point at `position`, and moves that past it.
inline char32_t takeCode(std::string_view text, std::size_t& position) {
    char32_t code = static_cast<unsigned char>(text[position++]);
    if (code < 0x80)
        return code;
    const unsigned rest = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
    code &= 0x3FU >> rest;
    for (unsigned i = 0; i < rest; ++i)
        code = code << 6U | (static_cast<unsigned char>(text[position++]) & 0x3FU);
    return code;
}

inline char32_t codeAt(std::string_view text, std::size_t position) { return takeCode(text, position); }

inline std::size_t nextBoundary(std::string_view text, std::size_t position) {
    takeCode(text, position);
    return position;
}

inline std::size_t previousBoundary(std::string_view text, std::size_t position) {
    --position;
    while (isContinuation(text[position]))
        --position;
    return position;
}

void appendCode(std::string& text, char32_t code);
std::size_t countCodes(std::string_view text);

/// The offset of the first byte that is not valid UTF-8.
std::optional<std::size_t> findInvalidUtf8(std::string_view bytes);

/// Replaces each broken sequence, as Unicode delimits them, with what `substitute` gives for it.
std::string repairUtf8(std::string_view bytes,
                       const std::function<std::string(std::string_view)>& substitute);

} // namespace ty::tokenizing
