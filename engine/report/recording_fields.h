#pragma once

#include "engine/report/recording.h"

/// Each field of a recording with its key, for writing and reading alike. Stored files depend on these keys.
/// The worker's messages hold many of these types, and use the same lists.
namespace ty::stored {

/// T is Message, const or not, so that one list of fields serves for writing and for reading.
template <class T, class Message>
concept Is = std::is_same_v<std::remove_const_t<T>, Message>;

void fields(Is<Value> auto& m, auto& field) { field("node", m.node)("port", m.port); }
void fields(Is<Objective> auto& m, auto& field) {
    field("value", m.value)("element", m.element)("takes_largest", m.takesLargest);
}
void fields(Is<RecordedTensor> auto& m, auto& field) {
    field("source", m.tensorRef.source)("gradient_of", m.tensorRef.gradientOf)("tensor", m.tensor);
}
void fields(Is<StepSource> auto& m, auto& field) { field("step", m.step)("result", m.result); }
void fields(Is<StepResult> auto& m, auto& field) {
    field("type", m.type)("layout", m.layout)("bytes", m.bytes)("kept", m.isKept);
}
void fields(Is<StepInfo> auto& m, auto& field) {
    field("kind", m.kind)("impl", m.impl)("nodes", m.nodes)("node_names", m.nodeNames)("layouts", m.layouts);
    field("condition", m.condition)("flops", m.flops)("bytes", m.bytes)("gradient_of", m.gradientOf);
    field("element_type", m.element)("read_layouts", m.readLayouts)("sources", m.sources)("results",
                                                                                          m.results);
    field("weight_bytes", m.weightBytes)("scratchpad_bytes", m.scratchpadBytes);
}
void fields(Is<Summary> auto& m, auto& field) {
    field("count", m.count)("runs", m.runs)("total_ns", m.totalNs);
    field("median_ns", m.medianNs)("p10_ns", m.p10Ns)("p90_ns", m.p90Ns).optional("p99_ns", m.p99Ns);
    field.optional("eligible_runs", m.eligibleRuns);
}
void fields(Is<Padding> auto& m, auto& field) { field("positions", m.positions)("padded", m.padded); }
void fields(Is<SizeProfile> auto& m, auto& field) {
    field("shapes", m.shapes)("latency", m.latency)
        .optional("padding", m.padding)
        .optional("latest_ns", m.latestNs);
}
void fields(Is<FirstPass> auto& m, auto& field) {
    field("latency", m.latency)("bindings", m.bindings)("binding_time", m.bindingTime);
}
void fields(Is<SampleFacts> auto& m, auto& field) {
    field("name", m.name)("shapes", m.shapes)("steps", m.steps);
}
void fields(Is<StepProfile> auto& m, auto& field) { field("step", m.info)("time", m.time)("share", m.share); }
void fields(Is<Branch> auto& m, auto& field) { field("node", m.node)("port", m.port)("count", m.count); }
void fields(Is<LoopCount> auto& m, auto& field) {
    field("node", m.node)("starts", m.starts)("turns", m.iterations);
}
void fields(Is<RunTrace> auto& m, auto& field) {
    field("steps", m.steps)("branches", m.branches)("loops", m.loops);
}
void fields(Is<TimedRun> auto& m, auto& field) {
    field("latency_ns", m.latencyNs)("sample", m.sample)("trace", m.trace);
}
void fields(Is<RouteProfile> auto& m, auto& field) {
    field("branches", m.route)("title", m.title)("latency", m.latency);
}
void fields(Is<Throughput> auto& m, auto& field) {
    field("contexts", m.contexts)("runs_per_s", m.runsPerSecond)("latency", m.latency)("bytes", m.bytes);
}
void fields(Is<Profile> auto& m, auto& field) {
    field("latency", m.latency)("timed_latency", m.timedLatency)("steps", m.steps)("switches", m.branches);
    field("loops", m.loops)("compiling_runs", m.compilingRuns)("paths", m.routes);
    field("latest_run", m.latestRun)("slowest_run", m.slowestRun).optional("sizes", m.sizes);
    field.optional("first_pass", m.firstPass);
    field.optional("throughput", m.throughput);
}
void fields(Is<Moment> auto& m, auto& field) {
    field("serial", m.serial)("edit", m.edit)("latency", m.latency)("plan", m.steps);
    field("typical_run", m.typicalRun)("slowest_run", m.slowestRun);
}
void fields(Is<BandwidthCeiling> auto& m, auto& field) {
    field("level", m.level)("bytes_per_s", m.bytesPerSecond);
}
void fields(Is<Ceilings> auto& m, auto& field) {
    field("flops_per_s", m.flopsPerSecond)("bandwidths", m.bandwidths);
}
void fields(Is<RunConditions> auto& m, auto& field) {
    field("cpu", m.machine.cpu)("isa", m.machine.isa)("onednn", m.machine.onednn)("backend", m.backend);
    field("phase", m.phase)("threads", m.threads)("compile_ns", m.compileNs);
    field("warm_up_runs", m.warmUpRuns)("warm_up_ns", m.warmUpNs)("arena_bytes", m.memory.arenaBytes);
    field("scratchpad_bytes", m.memory.scratchpadBytes)("weight_bytes", m.memory.weightBytes);
    field("without", m.without)("precision", m.precision)("precision_is_emulated", m.isPrecisionEmulated);
}
void fields(Is<Assumption> auto& m, auto& field) { field("sentence", m.sentence)("brief", m.brief); }
void fields(Is<Diagnostic> auto& m, auto& field) {
    field("severity", m.severity)("node", m.node)("port", m.port)("message", m.message);
}
void fields(Is<OutputSummary> auto& m, auto& field) {
    field("node", m.node)("problem", m.problem)("size", m.size)("largest_at", m.largestAt);
    field("largest", m.largest)("text", m.text)("nans", m.nans);
}

/// The model is stored separately. The plan's steps and the run settings are rebuilt from these fields.
void fields(Is<Recording> auto& m, auto& field) {
    field("conditions", m.plan.conditions)("dims", m.settings.dims)("times_backward",
                                                                    m.settings.timesBackward);
    field("assumptions", m.plan.assumptions)("diagnostics", m.plan.diagnostics)("sample_count",
                                                                                m.plan.sampleCount);
    field("new_primitives", m.plan.primitivesCreated)("own_statistics", m.plan.hasOwnStatistics);
    field("why_no_backward", m.plan.whyNoBackward)("ceilings", m.ceilings)("profile", m.profile);
    field("sample", m.sample)("path", m.path)("outputs", m.outputs)("pins", m.pins)("history", m.history);
    field.optional("sample_facts", m.sampleFacts);
}

} // namespace ty::stored
