#include "engine/profile/node_timings.h"

namespace ty {
namespace {

void charge(NodeTiming& timing, const StepProfile& step, const std::optional<RooflinePoint>& point) {
    const auto& [info, time, share] = step;
    const double durationNs = time.medianNs * time.callsPerRun();
    if (point && durationNs > 0)
        timing.efficiency =
            (timing.efficiency.value_or(0) * timing.medianNs + point->efficiency * durationNs) /
            (timing.medianNs + durationNs);
    timing.leads = true;
    timing.hasRun = timing.hasRun || time.count > 0;
    timing.medianNs += durationNs;
    timing.backwardNs += info.isBackward() ? durationNs : 0;
    timing.share += share;
    timing.flops += info.flops * time.callsPerRun();
    if (time.count == 0)
        return; // A step that never ran may be for other sizes, and have the same weights as one that did.
    timing.heldBytes += info.weightBytes;
    for (const StepResult& result : info.results)
        timing.heldBytes += result.bytes;
}

} // namespace

NodeTiming timingOf(const StepProfile& step, const std::optional<Ceilings>& ceilings) {
    NodeTiming timing;
    charge(timing, step, ceilings ? rooflinePointOf(*ceilings, step) : std::nullopt);
    return timing;
}

NodeTimings timingsByNode(const Profile& profile, const Graph& graph,
                          const std::optional<Ceilings>& ceilings) {
    NodeTimings timings;
    for (const StepProfile& step : profile.steps) {
        const StepInfo& info = step.info;
        for (const NodeId id : info.nodes) {
            NodeTiming& timing = timings[id];
            timing.hasRun = timing.hasRun || step.time.count > 0;
            if (info.nodes.size() > 1)
                timing.primitive = info.nodes;
        }
        NodeTiming& leader = timings[info.nodes.front()];
        leader.reorders += info.isReorder() ? 1 : 0;
        leader.isPortable =
            leader.isPortable || (info.isPortable() && !info.isBackward() && info.kind != "statistics");
        const std::optional<RooflinePoint> point = ceilings ? rooflinePointOf(*ceilings, step) : std::nullopt;
        for (NodeId id = info.nodes.front(); graph.contains(id); id = graph.node(id).parent)
            charge(timings[id], step, point);
    }
    return timings;
}

} // namespace ty
