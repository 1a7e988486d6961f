#include "engine/text/character_classes.h"

#include "engine/text/utf8.h"

#include <algorithm>
#include <array>
#include <unicode/uchar.h>

namespace ty::tokenizing {
namespace {

constexpr int categoriesVersion = 8;
constexpr int marksVersion = 9;
constexpr int wordsVersion = 16;
constexpr int casesAndNumbersVersion = 17;

bool hasCategory(char32_t code, std::uint32_t mask, int version) {
    return (U_GET_GC_MASK(static_cast<UChar32>(code)) & mask) != 0 && isInUnicode(code, version);
}

bool isAsciiAlphanumeric(char32_t code) {
    return (code >= '0' && code <= '9') || (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
}

} // namespace

bool isInUnicode(char32_t code, int version) {
    UVersionInfo age{};
    u_charAge(static_cast<UChar32>(code), age);
    return age[0] != 0 && age[0] <= version;
}

bool isWhitespace(char32_t code) {
    if (code < 0x80)
        return code == ' ' || (code >= '\t' && code <= '\r');
    return u_isUWhiteSpace(static_cast<UChar32>(code));
}

bool isControl(char32_t code) {
    if (code < 0x80)
        return code < ' ' || code == 0x7F;
    return hasCategory(code, U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK, categoriesVersion);
}

bool isPunctuation(char32_t code) {
    if (code < 0x80)
        return code > ' ' && code < 0x7F && !isAsciiAlphanumeric(code);
    return code == 0x166D || code == 0x111C9 || hasCategory(code, U_GC_P_MASK, categoriesVersion);
}

bool isNonspacingMark(char32_t code) {
    if (code < 0x80 || code == 0x1885 || code == 0x1886 || code == 0xA9BD || code == 0x111C9)
        return false;
    return code == 0x1734 || code == 0x1171E || hasCategory(code, U_GC_MN_MASK, categoriesVersion);
}

bool isCombiningMark(char32_t code) {
    if (code < 0x80 || code == 0x111C9)
        return false;
    return code == 0x1CF2 || code == 0x1CF3 || hasCategory(code, U_GC_M_MASK, marksVersion);
}

bool isNumeric(char32_t code) { return hasCategory(code, U_GC_N_MASK, casesAndNumbersVersion); }

bool isWordCharacter(char32_t code) {
    if (code < 0x80)
        return code == '_' || isAsciiAlphanumeric(code);
    const bool isJoiner = code == 0x200C || code == 0x200D;
    return isJoiner || (u_isUAlphabetic(static_cast<UChar32>(code)) && isInUnicode(code, wordsVersion)) ||
           hasCategory(code, U_GC_M_MASK | U_GC_ND_MASK | U_GC_PC_MASK, wordsVersion);
}

bool isChinese(char32_t code) {
    // The library starts extension E at 2B920, although Unicode starts it at 2B820.
    static constexpr std::array<std::pair<char32_t, char32_t>, 7> blocks{{{0x3400, 0x4DBF},
                                                                          {0x4E00, 0x9FFF},
                                                                          {0xF900, 0xFAFF},
                                                                          {0x20000, 0x2A6DF},
                                                                          {0x2A700, 0x2B81F},
                                                                          {0x2B920, 0x2CEAF},
                                                                          {0x2F800, 0x2FA1F}}};
    return code >= blocks[0].first && std::ranges::any_of(blocks, [code](const auto& block) {
               return code >= block.first && code <= block.second;
           });
}

char32_t lowerCaseOf(char32_t code) {
    if (code < 0x80)
        return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
    const auto lower = static_cast<char32_t>(u_tolower(static_cast<UChar32>(code)));
    const auto isKnown = [](char32_t letter) { return isInUnicode(letter, casesAndNumbersVersion); };
    return lower != code && isKnown(code) && isKnown(lower) ? lower : code;
}

std::size_t skipWhitespace(std::string_view text, std::size_t position) {
    while (position < text.size() && isWhitespace(codeAt(text, position)))
        position = nextBoundary(text, position);
    return position;
}

std::string_view withoutTrailingWhitespace(std::string_view text) {
    while (!text.empty()) {
        const std::size_t last = previousBoundary(text, text.size());
        if (!isWhitespace(codeAt(text, last)))
            break;
        text = text.substr(0, last);
    }
    return text;
}

} // namespace ty::tokenizing
