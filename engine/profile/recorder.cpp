#include "engine/profile/recorder.h"

#include <format>

namespace ty {

std::string Profile::describeTimerCost() const {
    if (timedLatency.medianNs <= latency.medianNs)
        return "timers add less than the noise";
    return std::format("timers add {:.1f}%", 100 * (timedLatency.medianNs / latency.medianNs - 1));
}

double Profile::flopsPerSecond() const {
    double flops = 0;
    double durationNs = 0;
    for (const StepProfile& step : steps) {
        flops += step.info.flops * static_cast<double>(step.time.count);
        durationNs += step.time.medianNs * static_cast<double>(step.time.count);
    }
    return durationNs > 0 ? flops / durationNs * 1e9 : 0;
}

std::string Profile::caveat() const {
    if (compilingRuns > 0)
        return "These times include compiling, because a run meets more shapes than the plan keeps.";
    constexpr double misleadingShare = 0.25;
    // A step does the same work in each call, so time beyond its 90th percentile is not its own.
    double stalled = 0;
    for (const StepProfile& step : steps) {
        if (step.time.meanNs() > step.time.p90Ns)
            stalled += step.share * (1 - step.time.p90Ns / step.time.meanNs());
    }
    if (stalled < misleadingShare)
        return {};
    return std::format(
        "Stalls took {:.0f}% of the time, so the machine may be busy. Trust the medians, not the shares.",
        100 * stalled);
}

void Recorder::add(const Samples& samples) {
    for (const std::int64_t durationNs : samples.latenciesNs)
        latency_.add(durationNs);
    for (const std::int64_t durationNs : samples.timedLatenciesNs)
        timedLatency_.add(durationNs);
    for (const StepTime& time : samples.trace.steps)
        steps_.try_emplace(time.step, window_).first->second.add(time.durationNs, time.calls);
    for (const Branch& branch : samples.trace.branches)
        branches_[branch.node].at(branch.port) += branch.count;
    for (const LoopTurns& loop : samples.trace.loops) {
        LoopTurns& total = loops_[loop.node];
        total = {loop.node, total.starts + loop.starts, total.turns + loop.turns};
    }
    compilingRuns_ += samples.compilingRuns;
}

Profile Recorder::profile(const std::vector<StepInfo>& steps) const {
    Profile profile{latency_.summary(), timedLatency_.summary(), {}, branches_, loops_, compilingRuns_};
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
