#pragma once

#include "engine/core/error.h"
#include "engine/core/text.h"

namespace ty {

/// The most nodes that a model may have, including those inside modules and loops.
inline constexpr std::int64_t maxNodes = 1'000'000;

inline void requireNodeCount(std::uint64_t count) {
    if (count > maxNodes)
        fail("it has more than {}, which is the limit", formatCount(maxNodes, "node"));
}

} // namespace ty
