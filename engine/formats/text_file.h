#pragma once

#include <string>
#include <string_view>

namespace ty {

/// Converts a file's bytes to UTF-8 without a byte-order mark. Bytes without a mark are taken to be UTF-8
/// already. Throws Error if they are not valid in the encoding that the mark names.
std::string decodeText(std::string_view bytes);

} // namespace ty
