#include "engine/report/recording_check.h"

#include "engine/core/os/process_limits.h"
#include "engine/core/text.h"
#include "engine/ir/routing.h"

#include <algorithm>
#include <utility>

namespace ty {
namespace {

/// Far beyond any real time, count or size, and small enough that sums of them do not overflow.
constexpr double largestFigure = 1e15;

void requireFigures(std::string_view what, const auto&... figures) {
    for (const double figure : {static_cast<double>(figures)...}) {
        if (!(figure >= 0 && figure <= largestFigure))
            fail("{} cannot have the figure {}", what, figure);
    }
}

void checkSummary(const Summary& summary) {
    requireFigures("a time", summary.count, summary.runs, summary.totalNs, summary.medianNs, summary.p10Ns,
                   summary.p90Ns, summary.p99Ns, summary.eligibleRuns);
    if (summary.medianNs > 0 && summary.medianNs < 1e-3)
        fail("a time cannot be as short as {} ns", summary.medianNs);
}

void checkRun(const TimedRun& run, std::size_t stepCount) {
    requireFigures("a run", run.latencyNs, run.sample);
    checkTrace(run.trace, stepCount);
}

void requireNode(const Graph& graph, NodeId id) {
    if (!graph.contains(id))
        fail("it refers to node {}, which its model lacks", static_cast<std::uint32_t>(id));
}

void checkShapes(const InputShapes& shapes) {
    for (const Extents& extents : shapes | std::views::values)
        elementCount(extents); // This throws for sizes that no tensor can have.
}

void checkSize(const SizeProfile& size) {
    checkShapes(size.shapes);
    checkSummary(size.latency);
    requireFigures("padding", size.padding.positions, size.padding.padded);
    if (size.padding.padded > size.padding.positions)
        fail("there cannot be more padding than data");
    for (const std::int64_t latencyNs : size.latestNs)
        requireFigures("a run", latencyNs);
}

void checkProfile(const Profile& profile, const Graph& graph) {
    checkSummary(profile.latency);
    checkSummary(profile.timedLatency);
    std::vector<StepInfo> steps;
    for (const StepProfile& step : profile.steps) {
        checkSummary(step.time);
        if (!(step.share >= 0 && step.share <= 1))
            fail("a step cannot have the share {}", step.share);
        for (const NodeId id : steps.emplace_back(step.info).nodes)
            requireNode(graph, id);
    }
    checkPlan(steps);
    for (const auto& [id, counts] : profile.branches) {
        requireNode(graph, id);
        if (counts.size() < 2 || counts.size() > maxSwitchPorts)
            fail("a Switch cannot have {}", formatCount(counts.size(), "port"));
        for (const std::int64_t rows : counts.rows)
            requireFigures("a Switch", rows);
        requireFigures("a Switch that ran", counts.total() - (counts.size() > 2 ? 0 : 1));
    }
    for (const auto& [id, loop] : profile.loops) {
        requireNode(graph, id);
        requireFigures("a Loop", loop.iterations, static_cast<double>(loop.starts) - 1);
    }
    for (const RouteProfile& route : profile.routes)
        checkSummary(route.latency);
    for (const SizeProfile& size : profile.sizes)
        checkSize(size);
    if (profile.throughput)
        checkSummary(profile.throughput->latency);
    if (profile.firstPass) {
        checkSummary(profile.firstPass->latency);
        checkSummary(profile.firstPass->bindingTime);
    }
    for (const std::optional<TimedRun>& run : {profile.latestRun, profile.slowestRun}) {
        if (run)
            checkRun(*run, steps.size());
    }
}

} // namespace

void checkSteps(const std::vector<StepInfo>& steps) {
    for (std::int64_t index = 0; index < std::ssize(steps); ++index) {
        const StepInfo& step = steps[index];
        if (step.nodes.empty() || step.nodes.size() != step.nodeNames.size())
            fail("step {} must name each of its nodes, and have one", index);
        requireFigures("a step", step.flops, step.bytes, step.weightBytes, step.scratchpadBytes);
        for (const StepResult& result : step.results)
            requireFigures("a step", result.bytes);
    }
}

void checkPlan(const std::vector<StepInfo>& steps) {
    checkSteps(steps);
    for (std::int64_t index = 0; index < std::ssize(steps); ++index) {
        for (const auto& [source, result] : steps[index].sources) {
            if (source < 0 || source >= index || result < 0 || result >= std::ssize(steps[source].results))
                fail("step {} reads what no earlier step gives", index);
        }
    }
}

void checkTrace(const RunTrace& trace, std::size_t stepCount) {
    for (const StepTime& time : trace.steps) {
        if (time.step < 0 || std::cmp_greater_equal(time.step, stepCount) || time.calls < 1)
            fail("a run has a step that its plan lacks, or never calls");
        requireFigures("a run", time.durationNs, time.calls, time.flops, time.bytes);
    }
    for (const Branch& branch : trace.branches) {
        if (branch.port < 0 || branch.port >= maxSwitchPorts)
            fail("a Switch has no port {}", branch.port);
        requireFigures("a Switch", branch.count);
    }
    for (const LoopCount& loop : trace.loops)
        requireFigures("a Loop", loop.iterations, static_cast<double>(loop.starts) - 1);
}

void checkCeilings(const Ceilings& ceilings) {
    const auto isRate = [](double rate) { return rate >= 1 && rate <= 1e18; };
    if (!isRate(ceilings.flopsPerSecond) || ceilings.bandwidths.empty() ||
        !std::ranges::all_of(ceilings.bandwidths, isRate, &BandwidthCeiling::bytesPerSecond))
        fail("its ceilings need a rate of FLOPs and one of bytes, each above zero");
}

void checkRecording(const Recording& recording) {
    const Graph& graph = recording.model.graph;
    const RunConditions& conditions = recording.plan.conditions;
    checkProfile(recording.profile, graph);
    checkShapes(recording.sampleFacts.shapes);
    checkSteps(recording.sampleFacts.steps);
    checkTrace(recording.path, recording.profile.steps.size());
    requireFigures("a plan", conditions.compileNs, conditions.warmUpNs, conditions.warmUpRuns,
                   recording.sample, static_cast<double>(recording.plan.sampleCount) - 1);
    if (conditions.threads < 1 || conditions.threads > maxThreads)
        fail("a run cannot have {} threads", conditions.threads);
    for (const auto& [name, size] : recording.settings.dims)
        requireFigures(name, size);
    if (recording.ceilings)
        checkCeilings(*recording.ceilings);
    const std::vector<StepInfo>* checked = nullptr;
    for (const Moment& moment : recording.history) {
        if (std::exchange(checked, moment.steps.get()) != moment.steps.get())
            checkPlan(*moment.steps);
        checkSummary(moment.latency);
        checkRun(moment.typicalRun, moment.steps->size());
        checkRun(moment.slowestRun, moment.steps->size());
    }
    for (const OutputSummary& output : recording.outputs) {
        requireNode(graph, output.node);
        if (output.largestAt >= std::max<std::int64_t>(output.size, 0))
            fail("an output's largest value lies outside it");
    }
    for (const RecordedTensor& pin : recording.pins) {
        if (!pin.tensorRef.existsIn(graph))
            fail("a pinned tensor is not in its model");
    }
}

} // namespace ty
