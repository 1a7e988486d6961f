#pragma once

#include <cstddef>

namespace ty {

/// The memory that a plan holds, whether or not a run is in progress.
struct PlanMemory {
    std::size_t arenaBytes = 0;
    std::size_t scratchpadBytes = 0;
    std::size_t weightBytes = 0;

    std::size_t total() const { return arenaBytes + scratchpadBytes + weightBytes; }
    PlanMemory& operator+=(const PlanMemory& other) {
        arenaBytes += other.arenaBytes;
        scratchpadBytes += other.scratchpadBytes;
        weightBytes += other.weightBytes;
        return *this;
    }
};

} // namespace ty
