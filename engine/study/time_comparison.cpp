#include "engine/core/stopwatch.h"
#include "engine/profile/node_timings.h"
#include "engine/profile/step_groups.h"
#include "engine/session/profiler.h"
#include "engine/study/comparison_parts.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

constexpr std::int64_t mostRunsPerAlternation = 64;
constexpr std::size_t leastAlternations = 2;

/// A model faster than this gets a warm-up run before each measurement, because the other model has just
/// evicted its weights from the caches.
constexpr double cachedModelNs = 10e6;

/// `costOf` gets a round and a side. Returns the ratio, unless a time is missing.
template <class CostOf>
std::optional<TimeRatio> summarise(const std::vector<TimedRound>& rounds, const CostOf& costOf,
                                   Both<Cost>& costs) {
    Both<std::array<double, comparisonRounds>> timesNs{};
    for (const int side : {0, 1}) {
        std::ranges::transform(rounds, timesNs[side].begin(),
                               [&](const TimedRound& round) { return costOf(round, side).latencyNs; });
        costs[side] = costOf(rounds.back(), side);
        costs[side].latencyNs = medianOf(timesNs[side]);
    }
    if (std::ranges::min(timesNs | std::views::join) <= 0)
        return std::nullopt;
    std::array<double, comparisonRounds> ratios{};
    std::ranges::transform(timesNs[1], timesNs[0], ratios.begin(), std::divides());
    return ratioOverRounds(ratios);
}

} // namespace

TimedRound timeRound(const Both<Variant>& models, int firstCompiled, std::int64_t budgetNs) {
    std::array opened{openVariant(models, firstCompiled), openVariant(models, 1 - firstCompiled)};
    const auto sessionOf = [&](int side) -> Session& { return opened[side ^ firstCompiled]; };
    // If samples take different branches, only the mean over many samples is representative.
    const bool hasBranches = !opened[0].route().empty() || !opened[1].route().empty();
    const std::int64_t runs =
        hasBranches ? std::min(std::ssize(sessionOf(0).feed().samples), mostRunsPerAlternation) : 1;
    Both<Profiler> profilers{Profiler(sessionOf(0)), Profiler(sessionOf(1))};
    Both<Recorder> recorders{Recorder(1 << 12), Recorder(1 << 12)};
    Both<std::vector<double>> latenciesNs;
    std::vector<double> ratios;
    for (const Stopwatch clock; ratios.size() < leastAlternations || clock.elapsedNs() < budgetNs;) {
        for (const int place : {0, 1}) {
            const int side = place ^ static_cast<int>(ratios.size() % 2);
            if (latenciesNs[side].empty() || latenciesNs[side].back() < cachedModelNs)
                sessionOf(side).run();
            const Samples samples =
                profilers[side].measure(2 * runs, std::numeric_limits<std::int64_t>::max());
            recorders[side].add(samples);
            double& meanNs = latenciesNs[side].emplace_back();
            for (const UntimedRun& run : samples.untimedRuns)
                meanNs += static_cast<double>(run.latencyNs) / static_cast<double>(runs);
        }
        ratios.push_back(latenciesNs[1].back() / latenciesNs[0].back());
    }

    TimedRound round{medianOf(ratios)};
    for (const int side : {0, 1}) {
        const Profile profile = recorders[side].profile(sessionOf(side).steps());
        round.timings[side] = timingsByNode(profile, models[side].graph, std::nullopt);
        round.costs[side] = {medianOf(latenciesNs[side]), 0,
                             static_cast<std::int64_t>(sessionOf(side).memory().total())};
        for (const StepProfile& step : profile.steps) {
            round.costs[side].flops += ownFlopsOf(step.info) * static_cast<double>(step.time.count) /
                                       static_cast<double>(profile.timedLatency.count);
        }
    }
    return round;
}

void compareTimes(const Both<Variant>& models, double seconds, const Progress& progress, Comparison& result) {
    std::vector<TimedRound> rounds;
    std::array<double, comparisonRounds> ratios{};
    for (double& ratio : ratios) {
        if (progress)
            progress(static_cast<double>(rounds.size() + 1) / (comparisonRounds + 1));
        rounds.push_back(timeRound(models, static_cast<int>(rounds.size() % 2),
                                   static_cast<std::int64_t>(seconds * 1e9 / comparisonRounds)));
        ratio = rounds.back().ratio;
    }
    result.time = ratioOverRounds(ratios);
    result.method = std::format("They ran alternately, in {} rounds; the range is a 99% confidence interval.",
                                comparisonRounds);
    summarise(rounds, [](const TimedRound& round, int side) { return round.costs[side]; }, result.costs);
    for (NodeComparison& node : result.nodes) {
        const auto costOf = [&](const TimedRound& round, int side) -> Cost {
            const Node* own = models[side].graph.findNode(node.name);
            const auto timing = round.timings[side].find(own ? own->id : topLevel);
            if (timing == round.timings[side].end())
                return {};
            return {timing->second.medianNs, timing->second.flops, timing->second.heldBytes};
        };
        node.time = summarise(rounds, costOf, node.costs);
    }
}

} // namespace ty
