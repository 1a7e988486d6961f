#pragma once

#include "engine/profile/samples.h"
#include "engine/profile/step_series.h"
#include "engine/profile/stream_sizes.h"

namespace ty {

struct StepProfile {
    StepInfo info; ///< Its FLOPs and bytes are those of the median call.
    Summary time;
    /// Its fraction of all steps' total time, so a branch that seldom runs counts for little.
    double share = 0;
};

struct RouteProfile {
    Route route;
    std::string title; ///< "gate true, router false"
    Summary latency;   ///< Measured on the runs without timers that took this route.
};

struct SizeProfile {
    InputShapes shapes;
    Summary latency;
    Padding padding;
    std::vector<std::int64_t> latestNs; ///< The latencies of a few single runs, for a plot.
};

/// One run of each sample in the data's order, while most sizes are still new. Its times include binding.
struct FirstPass {
    Summary latency;
    std::int64_t bindings = 0;
    Summary bindingTime; ///< Of the runs that had to bind.
};

/// Several contexts running one program at once, as in a server.
struct Throughput {
    std::int64_t contexts = 1;
    double runsPerSecond = 0; ///< Of all contexts together.
    Summary latency;
    std::int64_t bytes = 0; ///< The shared weights, and each context's arena and scratchpad.
};

struct Profile {
    Summary latency;
    Summary timedLatency;
    std::vector<StepProfile> steps;
    BranchCounts branches;
    std::map<NodeId, LoopCount> loops;
    std::int64_t compilingRuns = 0;

    /// Commonest first, and empty without Switches. Past Recorder::maxRoutes, the rest share one entry.
    std::vector<RouteProfile> routes;
    std::optional<TimedRun> latestRun;
    std::optional<TimedRun> slowestRun;
    std::vector<SizeProfile> sizes; ///< The input shapes among a data set's samples, the commonest first.
    std::optional<FirstPass> firstPass;
    std::optional<Throughput> throughput;

    /// With branches, the median reflects only one route, so the mean is the typical time.
    bool hasBranches() const { return !branches.empty(); }
    double typicalNs(const Summary& runs) const { return hasBranches() ? runs.meanNs() : runs.medianNs; }

    /// A text such as "timers add 0.8%", from the median latencies with and without step timers.
    std::string describeTimerCost() const;

    /// The fraction of the data's positions that are padding.
    double paddingShare() const;

    /// The steps' work divided by their median times.
    double flopsPerSecond() const;

    /// A warning if the times mislead, because runs had to compile or a few stalled calls dominate. Otherwise
    /// it is empty.
    std::string caveat() const;
};

/// Whether these describe the same step. The FLOPs and bytes may differ, since they follow the median call.
bool isSameStep(const StepInfo& a, const StepInfo& b);

/// Gathers the samples of one plan.
class Recorder {
public:
    static constexpr std::size_t maxRoutes = 32;

    /// Percentiles cover the latest `window` values of each series.
    explicit Recorder(std::size_t window, StreamSizes sizes = {});

    void add(const Samples& samples);
    Profile profile(const std::vector<StepInfo>& steps) const;

private:
    void addTimed(const TimedRun& run);
    std::vector<SizeProfile> sizeProfiles() const;

    std::size_t window_;
    Series latency_;
    Series timedLatency_;
    StreamSizes sizes_;
    std::vector<Series> latencyBySize_;
    std::map<std::int64_t, StepSeries> steps_;
    BranchCounts branches_;
    std::map<NodeId, LoopCount> loops_;
    std::int64_t compilingRuns_ = 0;
    std::map<Route, Series> routes_; ///< The empty route collects all routes beyond maxRoutes.
    std::optional<TimedRun> latestRun_;
    std::optional<TimedRun> slowestRun_;
};

} // namespace ty
