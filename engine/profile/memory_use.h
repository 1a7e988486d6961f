#pragma once

#include "engine/profile/recorder.h"

namespace ty {

/// A step's result, and its lifetime in one run. Positions are indices into MemoryUse::steps.
struct ResultLife {
    StepSource result;
    std::int64_t bytes = 0;
    std::size_t writtenAt = 0;
    std::size_t lastNeededAt = 0;
};

/// The memory that step results occupy over the course of one run, without weights and scratchpad. The arena
/// can be larger than the peak, since it is laid out for every path at once.
struct MemoryUse {
    std::vector<std::int64_t> steps; ///< The steps that ran, in order, as indices into the plan's steps.
    /// The bytes live during each step: its inputs, its results, and results that later steps need.
    std::vector<std::int64_t> liveBytes;
    std::vector<ResultLife> lives;

    /// The first position with the most bytes.
    std::size_t peak() const;

    /// Largest first.
    std::vector<ResultLife> aliveAt(std::size_t position) const;
};

/// A result lives from its step to its last reader in this run, so a branch that was not taken holds nothing.
/// A result with `isKept` lives until the run ends or, in a Loop's body, until the Loop ends.
MemoryUse memoryUseOf(const Profile& profile, const RunTrace& trace);

} // namespace ty
