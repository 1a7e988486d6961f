#pragma once

#include <string>
#include <string_view>

namespace ty {

/// A file's bytes as UTF-8, without a byte-order mark. Only such a mark says that they are in another
/// encoding. Throws Error if they are not in the one that it names.
std::string decodeText(std::string_view bytes);

} // namespace ty
