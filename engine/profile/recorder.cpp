#include "engine/profile/recorder.h"

namespace ty {

double Profile::flopsPerSecond() const {
    if (timedLatency.count == 0 || latency.totalNs == 0)
        return 0;
    double flops = 0;
    for (const StepProfile& step : steps)
        flops += step.info.flops * static_cast<double>(step.time.count);
    return flops / static_cast<double>(timedLatency.count) / latency.meanNs() * 1e9;
}

void Recorder::add(const Samples& samples) {
    for (const std::int64_t durationNs : samples.latenciesNs)
        latency_.add(durationNs);
    for (const std::int64_t durationNs : samples.timedLatenciesNs)
        timedLatency_.add(durationNs);
    for (const StepTime& time : samples.trace.steps)
        steps_.try_emplace(time.step, window_).first->second.add(time.durationNs);
    for (const Branch& branch : samples.trace.branches)
        ++branches_[branch.node].at(branch.port);
}

Profile Recorder::profile(const std::vector<StepInfo>& steps) const {
    Profile profile{latency_.summary(), timedLatency_.summary(), {}, branches_};
    double totalNs = 0;
    for (const StepInfo& info : steps) {
        const auto series = steps_.find(std::ssize(profile.steps));
        profile.steps.push_back({info, series == steps_.end() ? Summary() : series->second.summary()});
        totalNs += profile.steps.back().time.totalNs;
    }
    for (StepProfile& step : profile.steps)
        step.share = totalNs > 0 ? step.time.totalNs / totalNs : 0;
    return profile;
}

} // namespace ty
