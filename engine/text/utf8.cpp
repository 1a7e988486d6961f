#include "engine/text/utf8.h"

#include <algorithm>
#include <array>
#include <unicode/utf8.h>

namespace ty::tokenizing {
namespace {

struct Utf8Sequence {
    std::size_t length;
    bool isValid;
};

Utf8Sequence firstSequenceOf(std::string_view bytes) {
    std::int32_t length = 0;
    UChar32 code = 0;
    const auto most = static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), U8_MAX_LENGTH));
    U8_NEXT(bytes.data(), length, most, code); // NOLINT(bugprone-inc-dec-in-conditions): the macro is ICU's.
    return {static_cast<std::size_t>(length), code >= 0};
}

} // namespace

void appendCode(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    std::array<char, U8_MAX_LENGTH> bytes{};
    std::size_t length = 0;
    U8_APPEND_UNSAFE(bytes, length, code);
    text.append(bytes.data(), length);
}

std::size_t countCodes(std::string_view text) {
    return text.size() - std::ranges::count_if(text, isContinuation);
}

std::optional<std::size_t> findInvalidUtf8(std::string_view bytes) {
    for (std::size_t position = 0; position < bytes.size();) {
        const Utf8Sequence sequence = firstSequenceOf(bytes.substr(position));
        if (!sequence.isValid)
            return position;
        position += sequence.length;
    }
    return {};
}

std::string repairUtf8(std::string_view bytes,
                       const std::function<std::string(std::string_view)>& substitute) {
    std::string text;
    while (!bytes.empty()) {
        const Utf8Sequence sequence = firstSequenceOf(bytes);
        if (sequence.isValid)
            text += bytes.substr(0, sequence.length);
        else
            text += substitute(bytes.substr(0, sequence.length));
        bytes.remove_prefix(sequence.length);
    }
    return text;
}

} // namespace ty::tokenizing
