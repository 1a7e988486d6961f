#pragma once

#include "engine/runtime/step.h"

namespace ty {

/// A run without step timers. Latency figures come from these.
struct PlainRun {
    std::int64_t latencyNs = 0;
    Route route;
};

/// A run with step timers. Its steps follow each other without gaps; what they leave of the latency went
/// before the first, between segments, or after the last.
struct TimedRun {
    std::int64_t latencyNs = 0;
    std::int64_t sample = 0;
    RunTrace trace;
};

/// The raw times of some runs. The two kinds alternate.
struct Samples {
    std::vector<PlainRun> plainRuns;
    std::vector<TimedRun> timedRuns;
    std::int64_t compilingRuns = 0; ///< Those that had to compile, even when they were repeated.

    std::int64_t size() const { return std::ssize(plainRuns) + std::ssize(timedRuns); }
};

} // namespace ty
