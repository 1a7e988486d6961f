#pragma once

#include "engine/profile/series.h"
#include "engine/runtime/step.h"

namespace ty {

/// The raw times of some runs, half of them with step timers and half without.
struct Samples {
    Integers latenciesNs;
    Integers timedLatenciesNs;
    RunTrace trace;                 ///< Of all the timed runs, one after another.
    std::int64_t compilingRuns = 0; ///< Those that had to compile, even when they were repeated.
};

struct StepProfile {
    StepInfo info;
    Summary time;
    double share = 0; ///< Of all steps' total time, so a branch that seldom runs counts for little.
};

/// How often each port of a Switch was taken.
using BranchCounts = std::map<NodeId, std::array<std::int64_t, 2>>;

struct Profile {
    Summary latency;
    Summary timedLatency;
    std::vector<StepProfile> steps;
    BranchCounts branches;
    std::map<NodeId, LoopTurns> loops;
    std::int64_t compilingRuns = 0;

    /// "timers add 0.8%", from the medians of the two kinds of run.
    std::string describeTimerCost() const;

    /// The steps' work divided by their median times.
    double flopsPerSecond() const;

    /// Empty unless the times mislead: because runs had to compile, or a few stalled calls took so long.
    std::string caveat() const;
};

/// Gathers the samples of one plan.
class Recorder {
public:
    /// Percentiles cover the latest `window` values of each series.
    explicit Recorder(std::size_t window) : window_(window), latency_(window), timedLatency_(window) {}

    void add(const Samples& samples);
    Profile profile(const std::vector<StepInfo>& steps) const;

private:
    std::size_t window_;
    Series latency_;
    Series timedLatency_;
    std::map<std::int64_t, Series> steps_;
    BranchCounts branches_;
    std::map<NodeId, LoopTurns> loops_;
    std::int64_t compilingRuns_ = 0;
};

} // namespace ty
