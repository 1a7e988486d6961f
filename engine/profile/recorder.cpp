#include "engine/profile/recorder.h"

#include "engine/core/text.h"

#include <algorithm>
#include <format>

namespace ty {
namespace {

std::string titleOfRoute(const Route& route, const std::vector<StepInfo>& steps) {
    if (route.empty())
        return "all other paths";
    std::map<NodeId, std::string_view> names;
    for (const StepInfo& step : steps) {
        if (step.kind == "switch")
            names.emplace(step.nodes.front(), step.nodeNames.front());
    }
    return join(route, ", ", [&](const Branch& branch) {
        return std::format("{} {}", names.contains(branch.node) ? names.at(branch.node) : "a Switch",
                           branch.port == 1);
    });
}

} // namespace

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
    // A step does the same work in each call, so time beyond its 90th percentile is counted as a stall.
    double stalled = 0;
    for (const StepProfile& step : steps) {
        if (step.time.meanNs() > step.time.p90Ns)
            stalled += step.share * (1 - step.time.p90Ns / step.time.meanNs());
    }
    if (stalled < misleadingShare || sizes.size() > 1)
        return {};
    return std::format(
        "Stalls took {:.0f}% of the time, so the machine may be busy. Trust the medians, not the shares.",
        100 * stalled);
}

void Recorder::add(const Samples& samples) {
    for (const UntimedRun& run : samples.untimedRuns) {
        latency_.add(run.latencyNs);
        if (run.route.empty())
            continue;
        const bool hasRoom = routes_.size() < maxRoutes || routes_.contains(run.route);
        routes_.try_emplace(hasRoom ? run.route : Route(), window_).first->second.add(run.latencyNs);
    }
    for (const TimedRun& run : samples.timedRuns)
        addTimed(run);
    if (!samples.timedRuns.empty())
        latestRun_ = samples.timedRuns.back();
    compilingRuns_ += samples.compilingRuns;
}

void Recorder::addTimed(const TimedRun& run) {
    timedLatency_.add(run.latencyNs);
    for (const StepTime& time : run.trace.steps)
        steps_.try_emplace(time.step, window_).first->second.add(time.durationNs, time.calls);
    for (const Branch& branch : run.trace.branches)
        branches_[branch.node].at(branch.port) += branch.count;
    for (const LoopCount& loop : run.trace.loops) {
        LoopCount& total = loops_[loop.node];
        total = {loop.node, total.starts + loop.starts, total.iterations + loop.iterations};
    }
    if (!slowestRun_ || run.latencyNs > slowestRun_->latencyNs)
        slowestRun_ = run;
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
    for (const auto& [route, series] : routes_)
        profile.routes.push_back({route, titleOfRoute(route, steps), series.summary()});
    std::ranges::stable_sort(profile.routes, std::greater(),
                             [](const RouteProfile& route) { return route.latency.count; });
    profile.latestRun = latestRun_;
    profile.slowestRun = slowestRun_;
    return profile;
}

} // namespace ty
