#pragma once

#include <string>
#include <string_view>

/// Converts arbitrary bytes to one line of readable text, and back.
namespace ty {

/// Returns the bytes in double quotes. Visible UTF-8 stays as it is; the rest becomes \n, \t, \r, \", \\ or
/// \xNN.
std::string quoteBytes(std::string_view bytes);

/// Consumes one quoted string from the start of `rest`. Throws Error.
std::string takeQuoted(std::string_view& rest);

} // namespace ty
