#pragma once

#include <cstddef>
#include <vector>

namespace ty {

/// A buffer is in use from the step that writes it to the last step that reads it, inclusive.
struct BufferLife {
    std::size_t bytes = 0;
    std::size_t firstStep = 0;
    std::size_t lastStep = 0;
};

struct ArenaPlan {
    std::vector<std::size_t> offsets; ///< One for each buffer, aligned.
    std::size_t bytes = 0;
};

/// Lets buffers share memory when their lives do not overlap. Every path through a plan runs a
/// subsequence of its steps, so this holds whichever branches are taken.
ArenaPlan planArena(const std::vector<BufferLife>& buffers, bool hasBackward);

} // namespace ty
