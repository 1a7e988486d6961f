#include "engine/profile/recorder.h"

#include "engine/core/text.h"
#include "engine/ir/routing.h"

#include <algorithm>
#include <format>
#include <set>

namespace ty {
namespace {

std::string titleOfRoute(const Route& route, const std::vector<StepInfo>& steps, const BranchCounts& counts) {
    if (route.empty())
        return "all other paths";
    std::map<NodeId, std::string_view> names;
    for (const StepInfo& step : steps) {
        if (step.kind == "switch")
            names.emplace(step.nodes.front(), step.nodeNames.front());
    }
    return join(route, ", ", [&](const Branch& branch) {
        const bool isNumbered =
            branch.port > 1 || (counts.contains(branch.node) && counts.at(branch.node).size() > 2);
        return std::format("{} {}", names.contains(branch.node) ? names.at(branch.node) : "a Switch",
                           switchPortName(isNumbered, branch.port));
    });
}

/// The name of the innermost Loop around a step, or nothing.
std::string_view loopAroundStep(std::string_view name, const std::set<std::string_view>& loops) {
    for (std::size_t end = 0; !loops.empty() && (end = name.rfind('/')) != std::string_view::npos;) {
        name = name.substr(0, end);
        if (loops.contains(name))
            return name;
    }
    return {};
}

/// Steps under one guard in one body have the same chances to run, so the commonest of them tells how many.
void countEligibleRuns(Profile& profile) {
    using Place = std::pair<std::string_view, std::string_view>;
    std::set<std::string_view> loops;
    for (const StepProfile& step : profile.steps) {
        if (step.info.kind == "loop")
            loops.insert(step.info.nodeNames.front());
    }
    const auto placeOf = [&](const StepInfo& step) {
        return Place(step.nodeNames.empty() ? "" : loopAroundStep(step.nodeNames.front(), loops),
                     step.condition);
    };
    std::map<Place, std::int64_t> runs{{Place(), profile.timedLatency.count}};
    for (const StepProfile& step : profile.steps) {
        std::int64_t& most = runs[placeOf(step.info)];
        most = std::max(most, step.time.runs);
    }
    for (StepProfile& step : profile.steps)
        step.time.eligibleRuns = runs[placeOf(step.info)];
}

} // namespace

bool isSameStep(const StepInfo& a, const StepInfo& b) {
    const auto identityOf = [](const StepInfo& step) {
        return std::tie(step.kind, step.impl, step.nodes, step.nodeNames, step.layouts, step.condition,
                        step.gradientOf, step.element, step.readLayouts, step.sources, step.results);
    };
    return identityOf(a) == identityOf(b);
}

double Profile::paddingShare() const {
    Padding total;
    for (const SizeProfile& size : sizes)
        total.add(size.padding);
    return total.share();
}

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
        return "These times include compiling, because a Loop's body met new shapes.";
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

Recorder::Recorder(std::size_t window, StreamSizes sizes)
    : window_(window), latency_(window), timedLatency_(window), sizes_(std::move(sizes)) {
    // The sizes share one window, so that a profile costs little however many there are.
    constexpr std::size_t leastWindow = 32;
    if (const std::size_t count = sizes_.sets.size(); count > 0)
        latencyBySize_.assign(count, Series(std::max(window / count, leastWindow)));
}

void Recorder::add(const Samples& samples) {
    for (const UntimedRun& run : samples.untimedRuns) {
        latency_.add(run.latencyNs);
        if (const std::optional<std::size_t> set = sizes_.findSetOf(run.sample))
            latencyBySize_[*set].add(run.latencyNs);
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
        steps_.try_emplace(time.step, window_).first->second.add(time);
    for (const Branch& branch : run.trace.branches)
        branches_[branch.node].add(branch.port, branch.count);
    for (const LoopCount& loop : run.trace.loops) {
        LoopCount& total = loops_[loop.node];
        total = {loop.node, total.starts + loop.starts, total.iterations + loop.iterations};
    }
    if (!slowestRun_ || run.latencyNs > slowestRun_->latencyNs)
        slowestRun_ = run;
}

std::vector<SizeProfile> Recorder::sizeProfiles() const {
    constexpr std::size_t mostPlottedRuns = 1'024;
    std::vector<SizeProfile> sizes;
    sizes.reserve(sizes_.sets.size());
    for (const auto& [shapes, padding] : sizes_.sets) {
        const Series& series = latencyBySize_[sizes.size()];
        sizes.push_back({shapes, series.summary(), padding,
                         series.latest(std::max<std::size_t>(mostPlottedRuns / sizes_.sets.size(), 1))});
    }
    std::ranges::stable_sort(sizes, std::greater(),
                             [](const SizeProfile& size) { return size.latency.count; });
    return sizes;
}

Profile Recorder::profile(const std::vector<StepInfo>& steps) const {
    Profile profile{latency_.summary(), timedLatency_.summary(), {}, branches_, loops_, compilingRuns_};
    double totalNs = 0;
    for (const StepInfo& info : steps) {
        const auto series = steps_.find(std::ssize(profile.steps));
        StepProfile& step = profile.steps.emplace_back(StepProfile{info});
        if (series == steps_.end())
            continue;
        step.time = series->second.summary();
        series->second.applyMedianWork(step.info);
        totalNs += step.time.totalNs;
    }
    countEligibleRuns(profile);
    for (StepProfile& step : profile.steps)
        step.share = totalNs > 0 ? step.time.totalNs / totalNs : 0;
    for (const auto& [route, series] : routes_)
        profile.routes.push_back({route, titleOfRoute(route, steps, branches_), series.summary()});
    std::ranges::stable_sort(profile.routes, std::greater(),
                             [](const RouteProfile& route) { return route.latency.count; });
    profile.latestRun = latestRun_;
    profile.slowestRun = slowestRun_;
    profile.sizes = sizeProfiles();
    return profile;
}

} // namespace ty
