#include "engine/text/character_map.h"

#include <unicode/ubrk.h>
#include <unicode/utext.h>

namespace ty::tokenizing {
namespace {

/// Longer graphemes are looked up one code point at a time.
constexpr std::size_t maxGraphemeKeyBytes = 5;

[[noreturn]] void refuseCharacterMap() { fail("the tokenizer's precompiled_charsmap is damaged"); }

std::string decodeBase64(std::string_view text) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes;
    std::uint32_t bits = 0;
    unsigned bitCount = 0;
    for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
        const std::size_t value = digits.find(digit);
        if (value == std::string_view::npos)
            refuseCharacterMap();
        bits = bits << 6U | static_cast<std::uint32_t>(value);
        bitCount += 6;
        if (bitCount >= 8) {
            bitCount -= 8;
            bytes += static_cast<char>(bits >> bitCount);
        }
    }
    return bytes;
}

std::uint32_t takeLittleEndian(std::string_view& bytes) {
    if (bytes.size() < 4)
        refuseCharacterMap();
    std::uint32_t value = 0;
    for (unsigned i = 0; i < 4; ++i)
        value |= static_cast<std::uint32_t>(static_cast<unsigned char>(bytes[i])) << (8 * i);
    bytes.remove_prefix(4);
    return value;
}

void forEachGrapheme(std::string_view text, const std::function<void(std::string_view)>& take) {
    UErrorCode status = U_ZERO_ERROR;
    // Opening an iterator costs more than walking a sentence.
    thread_local icu::LocalUBreakIteratorPointer breaks;
    if (breaks.isNull())
        breaks.adoptInstead(ubrk_open(UBRK_CHARACTER, "", nullptr, 0, &status));
    const icu::LocalUTextPointer source(utext_openUTF8(nullptr, text.data(), text.size(), &status));
    if (U_SUCCESS(status))
        ubrk_setUText(breaks.getAlias(), source.getAlias(), &status);
    if (U_FAILURE(status))
        fail("Unicode's grapheme rules are not available: {}", u_errorName(status));
    std::int32_t begin = 0;
    for (std::int32_t end = ubrk_next(breaks.getAlias()); end != UBRK_DONE;
         end = ubrk_next(breaks.getAlias())) {
        take(text.substr(begin, end - begin));
        begin = end;
    }
}

} // namespace

CharacterMap::CharacterMap(std::string_view base64) {
    const std::string bytes = decodeBase64(base64);
    std::string_view rest = bytes;
    const std::uint32_t unitCount = takeLittleEndian(rest) / 4;
    while (units_.size() < unitCount)
        units_.push_back(takeLittleEndian(rest));
    if (units_.empty() || findInvalidUtf8(rest))
        refuseCharacterMap();
    replacements_ = rest;
}

std::uint32_t CharacterMap::unitAt(std::size_t index) const {
    if (index >= units_.size())
        refuseCharacterMap();
    return units_[index];
}

std::optional<std::string_view> CharacterMap::find(std::string_view text) const {
    constexpr std::uint32_t isValueBit = 1U << 31U;
    constexpr std::uint32_t isWideOffsetBit = 1U << 9U;
    constexpr std::uint32_t hasLeafBit = 1U << 8U;
    const auto offsetOf = [](std::uint32_t unit) {
        return unit >> 10U << (unit & isWideOffsetBit ? 8U : 0U);
    };

    std::size_t node = offsetOf(units_[0]);
    for (const unsigned char byte : text) {
        if (byte == 0)
            break;
        node ^= byte;
        const std::uint32_t unit = unitAt(node);
        if ((unit & (isValueBit | 0xFFU)) != byte)
            break;
        node ^= offsetOf(unit);
        if (unit & hasLeafBit) {
            const std::size_t start = unitAt(node) & ~isValueBit;
            if (start > replacements_.size() || isContinuation(replacements_[start]))
                refuseCharacterMap();
            return replacements_.c_str() + start;
        }
    }
    return {};
}

void CharacterMap::write(Piece piece, PieceWriter& writer) const {
    std::size_t leadCodes = countCodes(piece.text.substr(0, piece.leadBytes));
    // The library pairs old and new characters in order, and overlooks those that it removes at the start.
    const auto put = [&](std::string_view old, std::string_view text) {
        if (leadCodes == 0 || (text.empty() && writer.piece().text.empty())) {
            writer.add(text, false);
            return;
        }
        const std::size_t oldCodes = countCodes(old);
        for (std::size_t position = 0, i = 0; position < text.size(); ++i)
            writer.add(takeCode(text, position), std::min(i, oldCodes - 1) < leadCodes);
        leadCodes -= std::min(leadCodes, oldCodes);
    };
    forEachGrapheme(piece.text, [&](std::string_view grapheme) {
        if (const auto whole = grapheme.size() <= maxGraphemeKeyBytes ? find(grapheme) : std::nullopt) {
            put(grapheme, *whole);
            return;
        }
        while (!grapheme.empty()) {
            const std::string_view character = grapheme.substr(0, nextBoundary(grapheme, 0));
            put(character, find(character).value_or(character));
            grapheme.remove_prefix(character.size());
        }
    });
}

} // namespace ty::tokenizing
