#pragma once

#include "engine/core/error.h"
#include "engine/core/text.h"

namespace ty {

/// In one model, with those inside each module and loop.
inline constexpr std::int64_t maxNodes = 1'000'000;

inline void requireNodeCount(std::uint64_t count) {
    if (count > maxNodes)
        fail("it has more than {}, which is the limit", formatCount(maxNodes, "node"));
}

} // namespace ty
