#include "engine/text/byte_tokens.h"

#include <array>
#include <charconv>

namespace ty::tokenizing {
namespace {

/// Visible Latin-1 characters stand for themselves, and the other bytes take the code points from 256 on.
constexpr auto codesOfBytes = [] {
    std::array<char32_t, 256> codes{};
    char32_t next = 256;
    for (char32_t byte = 0; byte < codes.size(); ++byte) {
        const bool isVisible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        codes[byte] = isVisible ? byte : next++;
    }
    return codes;
}();

constexpr auto bytesOfCodes = [] {
    std::array<int, std::ranges::max(codesOfBytes) + 1> bytes{};
    bytes.fill(-1);
    for (int byte = 0; byte < 256; ++byte)
        bytes[codesOfBytes[byte]] = byte;
    return bytes;
}();

} // namespace

void writeByteLevel(Piece piece, PieceWriter& writer) {
    for (std::size_t i = 0; i < piece.text.size(); ++i)
        writer.add(codesOfBytes[static_cast<unsigned char>(piece.text[i])], i < piece.leadBytes);
}

std::string bytesOfByteLevel(std::string_view token) {
    std::string bytes;
    for (std::size_t position = 0; position < token.size();) {
        const char32_t code = takeCode(token, position);
        if (code >= bytesOfCodes.size() || bytesOfCodes[code] < 0)
            return std::string(token);
        bytes += static_cast<char>(bytesOfCodes[code]);
    }
    return bytes;
}

std::string fallbackToken(unsigned char byte) { return std::format("<0x{:02X}>", byte); }

std::optional<char> byteOfFallbackToken(std::string_view token) {
    unsigned char byte = 0;
    if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>') ||
        std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5])
        return {};
    return static_cast<char>(byte);
}

} // namespace ty::tokenizing
