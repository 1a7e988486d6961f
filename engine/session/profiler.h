#pragma once

#include "engine/session/session.h"

namespace ty {

struct ColdRun {
    std::int64_t latencyNs = 0;
    std::int64_t bindings = 0;
    std::int64_t bindingNs = 0; ///< A part of the latency.
};

/// Times the runs of one session, which must outlive it. Runs without step timers give the latency, and they
/// alternate with runs that have them.
class Profiler {
public:
    explicit Profiler(Session& session) : session_(session) {}

    /// Runs at least once, and until the time is spent.
    void warmUp(std::int64_t budgetNs);

    /// Cycles through the feed's samples until it has made `runs` runs in all, with and without timers, or
    /// the time is spent. It makes at least one run, and the next call continues the alternation.
    Samples measure(std::int64_t runs, std::int64_t budgetNs);

    /// Goes through `inputs` in order, twice for each round, so that each has one run with timers and one
    /// without. A run's sample is its index in `inputs`.
    Samples measureEach(const std::vector<InputValues>& inputs, std::int64_t rounds);

    /// Makes one run without timers, with nothing done to prepare for it.
    ColdRun measureCold(const InputValues& inputs);

    /// Makes one run with timers and one without on this sample, after a warm-up run.
    Samples measureOnce(std::size_t sample);

    /// Makes exactly one run, since a training step must not be repeated. The first run is the warm-up.
    /// That run is not added to `samples`.
    void runMeasured(const InputValues& inputs, Samples& samples);

    /// The session's conditions, with the warm-up figures filled in.
    RunConditions conditions() const;

private:
    using Run = std::function<void(std::size_t sample, RunTrace* trace)>;

    Run onFeed() const;
    Samples alternate(const Run& run, std::size_t sampleCount, std::int64_t runs, std::int64_t budgetNs);
    void addRun(const Run& run, std::size_t sample, bool hasTimers, Samples& samples);

    Session& session_;
    std::size_t measuredRuns_ = 0;
    std::int64_t warmUpRuns_ = 0;
    std::int64_t warmUpNs_ = 0;
    RunTrace trace_; ///< Reused, so that it never grows while the clock runs.
};

/// Warms up for a profile. Throws Error if an output is dead, since such a model is not worth timing.
void warmUpForProfile(Profiler& profiler, const Session& session);

/// Warms up, and then measures equally many runs with and without timers. Each limit applies if it is
/// positive.
ProfileReport profileSession(Session& session, std::int64_t runs, double seconds);

} // namespace ty
