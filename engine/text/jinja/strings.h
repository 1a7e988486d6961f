#pragma once

#include <string>
#include <string_view>

/// Python's rules for text, on valid UTF-8.
namespace ty::jinja {

bool isSpace(char32_t code);
std::string_view stripStart(std::string_view text);
std::string_view stripEnd(std::string_view text);

/// Takes linear time, which `std::string_view::find` does not promise.
std::size_t findText(std::string_view text, std::string_view part, std::size_t from = 0);

std::string changeCase(std::string_view text, bool toUpper);

/// Whether `word` is one of `words`, which have a space between them.
bool isOneOf(std::string_view word, std::string_view words);

} // namespace ty::jinja
