#pragma once

#include "engine/runtime/step.h"

namespace ty {

/// A run without step timers. Latency figures come from these.
struct UntimedRun {
    std::int64_t latencyNs = 0;
    Route route;
    std::int64_t sample = 0;
};

/// A run with step timers. Its steps follow each other without gaps. The rest of the latency was spent before
/// the first step, between sections, or after the last step.
struct TimedRun {
    std::int64_t latencyNs = 0;
    std::int64_t sample = 0;
    RunTrace trace;
};

/// The raw times of some runs. Runs with and without step timers alternate.
struct Samples {
    std::vector<UntimedRun> untimedRuns;
    std::vector<TimedRun> timedRuns;
    std::int64_t compilingRuns = 0; ///< The runs that had to compile a Loop's body.

    std::int64_t size() const { return std::ssize(untimedRuns) + std::ssize(timedRuns); }
};

} // namespace ty
