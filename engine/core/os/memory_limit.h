#pragma once

#include <cstdint>
#include <string_view>

namespace ty {

/// Throws an Error that names `purpose` if `bytes` more would not fit beside the existing buffers. Linux
/// overcommits memory and kills the process later, so checking first gives a clearer failure.
void requireMemory(std::uint64_t bytes, std::string_view purpose);

/// Counts a buffer's bytes against the limit, or with a negative number stops counting them.
void countHeldBytes(std::int64_t bytes);

} // namespace ty
