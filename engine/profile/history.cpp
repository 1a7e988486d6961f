#include "engine/profile/history.h"

#include "engine/core/text.h"

#include <algorithm>
#include <utility>

namespace ty {

void LatencyHistory::add(Samples samples) {
    std::ranges::move(samples.untimedRuns, std::back_inserter(pending_.untimedRuns));
    std::ranges::move(samples.timedRuns, std::back_inserter(pending_.timedRuns));
}

void LatencyHistory::closeMoment(SharedSteps steps) {
    if (pending_.untimedRuns.empty() || pending_.timedRuns.empty())
        return;
    Samples samples = std::exchange(pending_, {});
    Series latency(samples.untimedRuns.size());
    for (const UntimedRun& run : samples.untimedRuns)
        latency.add(run.latencyNs);
    std::ranges::sort(samples.timedRuns, {}, &TimedRun::latencyNs);
    moments_.push_back({.serial = moments_.empty() ? 0 : moments_.back().serial + 1,
                        .edit = join(std::exchange(pendingEdits_, {}), ", "),
                        .latency = latency.summary(),
                        .typicalRun = samples.timedRuns[(samples.timedRuns.size() - 1) / 2],
                        .slowestRun = samples.timedRuns.back(),
                        .steps = std::move(steps)});
    if (moments_.size() > maxMoments)
        moments_.pop_front();
}

void LatencyHistory::markEdit(const std::string& title) {
    constexpr std::size_t maxTitles = 4;
    pending_ = {};
    if (moments_.empty() || title.empty() || std::ranges::count(pendingEdits_, title) > 0)
        return;
    pendingEdits_.push_back(title);
    if (pendingEdits_.size() > maxTitles)
        pendingEdits_.erase(pendingEdits_.begin());
}

const Moment* LatencyHistory::find(std::int64_t serial) const {
    const auto found = std::ranges::find(moments_, serial, &Moment::serial);
    return found == moments_.end() ? nullptr : &*found;
}

} // namespace ty
