#pragma once

#include <string_view>

/// Classes of code points, as Hugging Face's library sees them. Its parts carry tables from several versions
/// of Unicode, so each class leaves out newer characters, and keeps those that Unicode has since moved.
namespace ty::tokenizing {

/// Whether the code point was assigned in that major version of Unicode, or before it.
bool isInUnicode(char32_t code, int version);

bool isWhitespace(char32_t code);
bool isControl(char32_t code);     ///< Format and private-use characters too
bool isPunctuation(char32_t code); ///< All ASCII symbols too
bool isNonspacingMark(char32_t code);
bool isCombiningMark(char32_t code);
bool isNumeric(char32_t code);
bool isWordCharacter(char32_t code); ///< \w
bool isChinese(char32_t code);

/// The simple mapping, which ignores context.
char32_t lowerCaseOf(char32_t code);

/// Where the whitespace that starts at `position` ends.
std::size_t skipWhitespace(std::string_view text, std::size_t position);

/// The text without the whitespace at its end.
std::string_view withoutTrailingWhitespace(std::string_view text);

} // namespace ty::tokenizing
