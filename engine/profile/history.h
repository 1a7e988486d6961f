#pragma once

#include "engine/profile/samples.h"
#include "engine/profile/series.h"

#include <deque>

namespace ty {

using SharedSteps = std::shared_ptr<const std::vector<StepInfo>>;

/// One point of the latency history. It summarises the runs between two updates of the window.
struct Moment {
    std::int64_t serial = 0; ///< Keeps increasing when old moments are dropped.
    std::string edit;        ///< What changed just before it, if anything: "set filters".
    Summary latency;         ///< Measured on the runs without step timers.
    TimedRun typicalRun;     ///< The median run among those with step timers.
    TimedRun slowestRun;
    SharedSteps steps; ///< The steps of the plan that ran. Their nodes may have been deleted since.
};

/// Recent latencies, carried on across edits. Its memory is bounded.
class LatencyHistory {
public:
    static constexpr std::size_t maxMoments = 300;

    LatencyHistory() = default;
    explicit LatencyHistory(std::deque<Moment> moments) : moments_(std::move(moments)) {}

    void add(Samples samples);

    /// Turns the added samples into a moment, provided that they include runs both with and without timers.
    void closeMoment(SharedSteps steps);

    /// Labels the next moment with this edit, and drops the samples added since the last moment. Edits with
    /// no moment between them share a label.
    void markEdit(const std::string& title);

    /// Oldest first.
    const std::deque<Moment>& moments() const { return moments_; }

    /// Null if the moment has been dropped.
    const Moment* find(std::int64_t serial) const;

private:
    std::deque<Moment> moments_;
    Samples pending_;
    Texts pendingEdits_;
};

} // namespace ty
