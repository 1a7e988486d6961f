#pragma once

#include "engine/profile/samples.h"
#include "engine/profile/series.h"

#include <deque>

namespace ty {

using SharedSteps = std::shared_ptr<const std::vector<StepInfo>>;

/// The runs between two updates of the window.
struct Moment {
    std::int64_t serial = 0; ///< Counts on as old moments are dropped.
    std::string edit;        ///< What changed just before it, if anything: "set filters".
    Summary latency;         ///< Of its runs without timers.
    TimedRun typicalRun;     ///< The median one of those with timers.
    TimedRun slowestRun;
    SharedSteps steps; ///< Of the plan that it ran. The nodes may have gone since.
};

/// Recent latencies, carried on across edits. Its memory is bounded.
class LatencyHistory {
public:
    static constexpr std::size_t maxMoments = 300;

    LatencyHistory() = default;
    explicit LatencyHistory(std::deque<Moment> moments) : moments_(std::move(moments)) {}

    void add(Samples samples);

    /// Makes a moment of what was added, once that has a run of each kind.
    void closeMoment(SharedSteps steps);

    /// Drops what was added since the last moment. Edits that come close together share a mark.
    void markEdit(const std::string& title);

    /// Oldest first.
    const std::deque<Moment>& moments() const { return moments_; }

    /// Null once it has been dropped.
    const Moment* find(std::int64_t serial) const;

private:
    std::deque<Moment> moments_;
    Samples pending_;
    Texts pendingEdits_;
};

} // namespace ty
