#pragma once

#include "engine/profile/recorder.h"

namespace ty {

/// A step's result, and for how long one run needs it. Positions count along MemoryUse::steps.
struct ResultLife {
    StepSource result;
    std::int64_t bytes = 0;
    std::size_t writtenAt = 0;
    std::size_t lastNeededAt = 0;
};

/// What the results of steps take up as one run goes on. It leaves out weights and scratchpad, and the arena
/// can be larger than the peak, since it is laid out for every path at once.
struct MemoryUse {
    std::vector<std::int64_t> steps;     ///< Those that ran, in order, as indices into the plan's.
    std::vector<std::int64_t> liveBytes; ///< During each of those: what it reads and writes, and what waits.
    std::vector<ResultLife> lives;

    /// The first position with the most bytes.
    std::size_t peak() const;

    /// Largest first.
    std::vector<ResultLife> aliveAt(std::size_t position) const;
};

/// A result lives from its step to its last reader in this run, so a branch that was not taken holds nothing.
/// One that is kept lives until the run ends or, in a body, until its Loop does.
MemoryUse memoryUseOf(const Profile& profile, const RunTrace& trace);

} // namespace ty
