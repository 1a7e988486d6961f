#pragma once

#include "engine/session/session.h"

namespace ty {

/// Times the runs of one session, which must outlive it. Runs without step timers give the latency, and they
/// alternate with runs that have them.
class Profiler {
public:
    explicit Profiler(Session& session) : session_(session) {}

    /// Runs at least once, and until the time is spent.
    void warmUp(std::int64_t budgetNs);

    /// Steps through the feed's samples until there are `runs` of both kinds together, or the time is spent.
    /// There is at least one run, and the next call goes on with the other kind.
    Samples measure(std::int64_t runs, std::int64_t budgetNs);

    /// One run of each kind on each of these, which must have the types of the feed's samples.
    Samples measureEach(const std::vector<InputValues>& inputs);

    /// One run of each kind on this sample, after one that wakes the threads and fills the caches.
    Samples measureOnce(std::size_t sample);

    /// One run, which is never repeated, as a training step must not be. The first is the warm-up, and
    /// neither it nor one that had to compile is added to the samples.
    void runMeasured(const InputValues& inputs, Samples& samples);

    /// The session's, with the warm-up.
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

/// Warms up, and measures as many runs of each kind. Each limit applies if it is positive.
ProfileReport profileSession(Session& session, std::int64_t runs, double seconds);

} // namespace ty
