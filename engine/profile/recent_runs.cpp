#include "engine/profile/recent_runs.h"

namespace ty {

void RecentRuns::add(const Samples& samples) {
    untimedRuns_.insert(untimedRuns_.end(), samples.untimedRuns.begin(), samples.untimedRuns.end());
    for (const TimedRun& run : samples.timedRuns)
        stepTimes_ += timedRuns_.emplace_back(run).trace.steps.size();
    while (untimedRuns_.size() > maxRuns)
        untimedRuns_.pop_front();
    while (timedRuns_.size() > maxRuns || stepTimes_ > maxStepTimes) {
        stepTimes_ -= timedRuns_.front().trace.steps.size();
        timedRuns_.pop_front();
    }
}

Samples RecentRuns::all() const {
    return {{untimedRuns_.begin(), untimedRuns_.end()}, {timedRuns_.begin(), timedRuns_.end()}};
}

Samples runsOfSamples(Samples samples, const std::function<bool(std::int64_t sample)>& isWanted) {
    const auto isUnwanted = [&](const auto& run) { return !isWanted(run.sample); };
    std::erase_if(samples.untimedRuns, isUnwanted);
    std::erase_if(samples.timedRuns, isUnwanted);
    return samples;
}

} // namespace ty
