#pragma once

#include <cstdint>
#include <string_view>

namespace ty {

/// Throws Error, saying that `purpose` needs too much, if that many more bytes would not fit beside the
/// buffers that exist. Linux grants more than it has and kills the process later; a refusal says more.
void requireMemory(std::uint64_t bytes, std::string_view purpose);

/// Counts a buffer's bytes against the limit, or with a negative number stops counting them.
void countHeldBytes(std::int64_t bytes);

} // namespace ty
