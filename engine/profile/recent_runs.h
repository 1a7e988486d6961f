#pragma once

#include "engine/profile/samples.h"

#include <deque>
#include <functional>

namespace ty {

/// The latest runs in full, so that a part of them can be profiled afterwards. Its memory is bounded.
class RecentRuns {
public:
    static constexpr std::size_t maxRuns = 4'096; ///< Of each kind.
    static constexpr std::size_t maxStepTimes = 1 << 20;

    void add(const Samples& samples);

    /// Oldest first.
    Samples all() const;

private:
    std::deque<UntimedRun> untimedRuns_;
    std::deque<TimedRun> timedRuns_;
    std::size_t stepTimes_ = 0;
};

/// The runs whose sample `isWanted`.
Samples runsOfSamples(Samples samples, const std::function<bool(std::int64_t sample)>& isWanted);

} // namespace ty
