#include "engine/text/jinja/strings.h"

#include "engine/text/utf8.h"

#include <algorithm>
#include <cstring>
#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

namespace ty::jinja {

bool isSpace(char32_t code) {
    return (code >= 0x1C && code <= 0x1F) || u_isUWhiteSpace(static_cast<UChar32>(code));
}

std::string_view stripStart(std::string_view text) {
    while (!text.empty() && isSpace(tokenizing::codeAt(text, 0)))
        text.remove_prefix(tokenizing::nextBoundary(text, 0));
    return text;
}

std::string_view stripEnd(std::string_view text) {
    while (!text.empty()) {
        const std::size_t last = tokenizing::previousBoundary(text, text.size());
        if (!isSpace(tokenizing::codeAt(text, last)))
            break;
        text = text.substr(0, last);
    }
    return text;
}

std::size_t findText(std::string_view text, std::string_view part, std::size_t from) {
    if (part.empty())
        return from;
    if (from + part.size() > text.size())
        return std::string_view::npos;
    // The window doubles because a sanitizer checks all of it, however early the match is.
    for (std::size_t window = 2 * part.size();; window *= 2) {
        const std::string_view rest = text.substr(from, window);
        if (const void* found = memmem(rest.data(), rest.size(), part.data(), part.size()))
            return static_cast<const char*>(found) - text.data();
        if (rest.size() < window)
            return std::string_view::npos;
    }
}

std::string changeCase(std::string_view text, bool toUpper) {
    icu::UnicodeString wide = icu::UnicodeString::fromUTF8(text);
    std::string changed;
    (toUpper ? wide.toUpper(icu::Locale::getRoot()) : wide.toLower(icu::Locale::getRoot()))
        .toUTF8String(changed);
    return changed;
}

bool isOneOf(std::string_view word, std::string_view words) {
    for (std::size_t start = 0; start < words.size();) {
        const std::size_t end = std::min(words.find(' ', start), words.size());
        if (words.substr(start, end - start) == word)
            return true;
        start = end + 1;
    }
    return false;
}

} // namespace ty::jinja
