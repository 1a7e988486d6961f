#include "engine/study/advice/findings.h"

#include <algorithm>

namespace ty::advising {
namespace {

/// A gain below this share of the run time would be lost in timing noise.
constexpr double leastAdvisedShare = 0.02;

Remedy remedyOf(const Rewrite& rewrite, const std::vector<NodeId>& ids) {
    const auto apply = [rewrite, ids](Graph& graph, RunSettings&) {
        GraphEditor editor(graph);
        for (const NodeId id : ids)
            editor.attempt(rewrite, id);
        graph = editor.graph();
    };
    return {std::string(rewrite.title), rewrite.reach, apply, ids};
}

} // namespace

Findings::Findings(const Graph& graph, const RunSettings& settings, const Profile& profile)
    : editor_(graph), settings_(settings), profile_(profile) {
    for (const StepProfile& step : profile.steps) {
        if (step.time.count == 0)
            continue;
        if (graph.contains(step.info.nodes.front()) && !step.info.isBackward())
            steps_.push_back(&step);
        runNs_ += timeOf(step);
    }
}

double Findings::timeOf(const StepProfile& step) const {
    return step.time.medianNs * static_cast<double>(step.time.count) /
           static_cast<double>(profile_.timedLatency.count);
}

void Findings::charge(Advice& advice, const StepProfile& step) const {
    advice.atStakeNs += timeOf(step);
    advice.nodes.push_back(leaderOf(step).id);
}

bool Findings::matters(const Advice& advice) const { return advice.atStakeNs > leastAdvisedShare * runNs_; }

void Findings::add(const Advice& advice) {
    if (matters(advice))
        advice_.push_back(advice);
}

void Findings::add(Advice advice, const Steps& steps, std::initializer_list<Rewrite> rewrites) {
    if (!matters(advice))
        return;
    double mostNs = 0;
    for (const Rewrite& rewrite : rewrites) {
        if (rewrite.reach == RemedyReach::Inference && settings_.phase != Phase::Inference)
            continue;
        GraphEditor copy = editor_;
        std::vector<NodeId> rewritten;
        double fittedNs = 0;
        for (const StepProfile* step : steps) {
            const std::size_t before = rewritten.size();
            std::ranges::copy_if(step->info.nodes, std::back_inserter(rewritten),
                                 [&](NodeId id) { return copy.attempt(rewrite, id); });
            fittedNs += rewritten.size() > before ? timeOf(*step) : 0;
        }
        if (fittedNs > mostNs) {
            mostNs = fittedNs;
            advice.remedy = remedyOf(rewrite, rewritten);
        }
    }
    add(advice);
}

std::vector<Advice> Findings::ranked() && {
    std::ranges::stable_sort(advice_, std::greater(), &Advice::atStakeNs);
    return std::move(advice_);
}

} // namespace ty::advising
