#include "engine/shrink/survey.h"

#include "engine/core/stopwatch.h"
#include "engine/ir/bypass.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/shrink/baseline.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Shares of a survey's time. The rest goes to making and compiling the copies.
constexpr double learningShare = 0.15;
constexpr double judgingShare = 0.35;
constexpr double timingShare = 0.15;

/// The heads of one attention cost the same, so their timings are repeats of one measurement.
void poolSavingsOfHeads(std::vector<CutTrial>& trials) {
    std::map<std::string, std::vector<double>> savedNs;
    auto heads =
        trials | std::views::filter([](const CutTrial& trial) { return trial.cut.kind == CutKind::Head; });
    for (const CutTrial& head : heads)
        savedNs[head.cut.node].push_back(head.savedNs);
    for (CutTrial& head : heads)
        head.savedNs = medianOf(savedNs[head.cut.node]);
}

} // namespace

double CutTrial::harmPerMs() const {
    return savedNs > 0 ? harm / (savedNs / 1e6) : std::numeric_limits<double>::infinity();
}

std::int64_t neededWeightBytesOf(Graph graph) {
    applyBypasses(graph);
    std::vector<NodeId> outputs;
    std::ranges::transform(graph.nodesOf(own::output), std::back_inserter(outputs), &Node::id);
    keepOnly(graph, neededBy(graph, outputs));
    return weightBytesOf(graph);
}

Survey surveyCuts(Cutter& cutter, const DataParts& parts, const RunSettings& settings,
                  const SurveyChoices& choices, const Progress& progress) {
    const Stopwatch clock;
    const Graph& graph = cutter.graph();
    std::vector<Cut> offers = cutter.offers(choices.kinds);
    std::ranges::stable_partition(
        offers, [](const Cut& cut) { return cut.kind != CutKind::LowRank && cut.kind != CutKind::Head; });
    cutter.measure(offers, parts.fittingRuns(graph), settings, learningShare * choices.seconds);
    const Baseline baseline(graph, settings, parts.typicalInputs(graph));
    Judge judge(graph, settings, parts.search, choices.data);

    const double secondsEach = choices.seconds / static_cast<double>(offers.size() + 1);
    const auto samples = static_cast<std::int64_t>(
        std::clamp(judgingShare * secondsEach * 1e9 / baseline.latencyNs(), 16.0, 2'048.0));
    const std::int64_t bytes = neededWeightBytesOf(graph);
    Survey survey{.latencyNs = baseline.latencyNs(), .untried = std::ssize(offers)};
    for (const Cut& cut : offers) {
        const double share = clock.elapsedSeconds() / choices.seconds;
        if (share > 1 && !survey.trials.empty())
            break;
        if (progress)
            progress(std::max(std::min(share, 1.0),
                              1 - static_cast<double>(survey.untried) / static_cast<double>(offers.size())));
        --survey.untried;
        try {
            const Graph changed = cutter.with(std::array{cut});
            const Verdict verdict = judge.judge(changed, samples);
            CutTrial trial{cut,
                           {},
                           baseline.savedNs(changed, std::min(timingShare * secondsEach, 0.3)),
                           bytes - neededWeightBytesOf(changed),
                           verdict.divergence,
                           verdict.drop};
            for (const NodeId id : cutter.nodesOf(cut))
                trial.nodes.push_back(graph.node(id).name);
            survey.trials.push_back(std::move(trial));
            survey.measure = verdict.measure;
            survey.samples = verdict.samples;
        } catch (const Error&) {
            continue;
        }
    }
    poolSavingsOfHeads(survey.trials);
    std::ranges::stable_sort(survey.trials, {}, &CutTrial::harmPerMs);
    return survey;
}

} // namespace ty
