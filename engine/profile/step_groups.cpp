#include "engine/profile/step_groups.h"

#include <algorithm>

namespace ty {
namespace {

/// The modules around a step, outermost first: "/a" and "/a/b" for "/a/b/Conv". A Loop is within itself.
std::vector<std::string_view> modulesAround(const StepInfo& step) {
    const std::string_view name = step.nodeNames.front();
    std::vector<std::string_view> paths;
    for (std::size_t end = 1; end + 1 < name.size(); ++end) {
        if (name[end] == '/' && name[end - 1] != '/')
            paths.push_back(name.substr(0, end));
    }
    if (step.kind == "loop")
        paths.push_back(name);
    return paths;
}

std::string moduleOf(const StepInfo& step, int depth) {
    const std::vector<std::string_view> paths = modulesAround(step);
    return paths.empty() ? "" : std::string(paths[std::clamp<std::size_t>(depth, 1, paths.size()) - 1]);
}

/// A helper step, such as a reorder, is grouped by its own kind rather than by its node's operator.
std::string operatorNameOf(const StepInfo& step, const Graph& graph) {
    const bool onlyServes = step.isReorder() || step.kind == "handover" || step.kind == "seed";
    return onlyServes || !graph.contains(step.nodes.front()) ? step.kind : graph.node(step.nodes.front()).op;
}

std::string groupKeyOf(const StepInfo& step, const Graph& graph, const Grouping& grouping,
                       const NodeRoles& roles) {
    switch (grouping.by) {
    case GroupBy::Role: return std::string(nameOf(roleOf(roles, step.nodes.front())));
    case GroupBy::Operator: return operatorNameOf(step, graph);
    case GroupBy::Module: return moduleOf(step, grouping.depth);
    default: return step.nodeNames.front();
    }
}

/// The title lists all the nodes that are fused into the group's node.
std::string titleOfFusedSet(const StepGroup& group, const Profile& profile) {
    const std::size_t widest = std::ranges::max(
        group.steps, {}, [&](std::size_t step) { return profile.steps[step].info.nodes.size(); });
    return StepInfo{.nodeNames = profile.steps[widest].info.nodeNames}.shortTitle();
}

} // namespace

std::vector<StepGroup> groupSteps(const Profile& profile, const Graph& graph, const Grouping& grouping,
                                  const NodeRoles& roles) {
    std::vector<StepGroup> groups;
    if (grouping.by == GroupBy::Step) {
        for (const StepProfile& step : profile.steps)
            groups.push_back({step.info.shortTitle(), {}, step.info.phaseName(), {groups.size()}});
        return groups;
    }
    std::map<std::pair<std::string, std::string_view>, std::size_t> places;
    for (std::size_t step = 0; step < profile.steps.size(); ++step) {
        const StepInfo& info = profile.steps[step].info;
        const std::string key = groupKeyOf(info, graph, grouping, roles);
        const auto [place, isNew] = places.try_emplace({key, info.phaseName()}, groups.size());
        if (isNew)
            groups.push_back({key, grouping.by == GroupBy::Module ? key : "", info.phaseName()});
        groups[place->second].steps.push_back(step);
    }
    for (StepGroup& group : groups) {
        if (grouping.by == GroupBy::Node)
            group.title = titleOfFusedSet(group, profile);
        else if (group.title.empty())
            group.title = "(top level)";
        if (const StepInfo& first = profile.steps[group.steps[0]].info; first.isUpdate())
            group.title += " update";
        else if (first.isBackward())
            group.title.insert(0, "∇ ");
    }
    return groups;
}

int moduleDepthOf(const Profile& profile) {
    std::size_t depth = 0;
    for (const StepProfile& step : profile.steps)
        depth = std::max(depth, modulesAround(step.info).size());
    return static_cast<int>(depth);
}

double ownFlopsOf(const StepInfo& step) { return step.impl == builtInImpl ? 0 : step.flops; }

std::optional<Bound> GroupTotals::mainBound() const {
    const auto largest = std::ranges::max_element(boundFractions);
    return *largest > 0 ? std::optional(static_cast<Bound>(largest - boundFractions.begin())) : std::nullopt;
}

GroupTotals totalsOf(const StepGroup& group, const Profile& profile,
                     const std::optional<Ceilings>& ceilings) {
    GroupTotals totals;
    for (const std::size_t index : group.steps) {
        const StepProfile& step = profile.steps.at(index);
        const double calls = step.time.callsPerRun();
        totals.sumOfMediansNs += step.time.medianNs * calls;
        totals.flops += ownFlopsOf(step.info) * calls;
        totals.bytes += static_cast<double>(step.info.bytes) * calls;
        totals.share += step.share;
        totals.calls += step.time.count;
        if (const std::optional<RooflinePoint> point =
                ceilings ? rooflinePointOf(*ceilings, step) : std::nullopt)
            totals.boundFractions.at(static_cast<std::size_t>(point->bound)) += step.time.medianNs * calls;
    }
    for (double& fraction : totals.boundFractions)
        fraction = fraction > 0 ? fraction / totals.sumOfMediansNs : 0;
    return totals;
}

} // namespace ty
