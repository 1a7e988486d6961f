#pragma once

#include "engine/session/digest_fields.h"
#include "engine/worker/turn.h"

/// The fields of each message, in the order in which they cross. A request's graph is sent apart.
namespace ty {

auto fieldsOf(Is<Value> auto& m) { return std::tie(m.node, m.port); }
auto fieldsOf(Is<Binding> auto& m) { return std::tie(m.weight); }
auto fieldsOf(Is<std::monostate> auto& /*nothing*/) { return std::tie(); }
auto fieldsOf(Is<Diagnostic> auto& m) { return std::tie(m.severity, m.node, m.port, m.message); }
auto fieldsOf(Is<Inlet> auto& m) { return std::tie(m.node, m.port); }
auto fieldsOf(Is<StepResult> auto& m) { return std::tie(m.type, m.layout, m.bytes, m.isKept); }
auto fieldsOf(Is<StepInfo> auto& m) {
    return std::tie(m.kind, m.impl, m.nodes, m.nodeNames, m.layouts, m.condition, m.flops, m.bytes,
                    m.gradientOf, m.element, m.readLayouts, m.sources, m.results, m.weightBytes,
                    m.scratchpadBytes);
}
auto fieldsOf(Is<RunTrace> auto& m) { return std::tie(m.steps, m.branches, m.loops); }
auto fieldsOf(Is<LoopTurns> auto& m) { return std::tie(m.node, m.starts, m.turns); }
auto fieldsOf(Is<Objective> auto& m) { return std::tie(m.value, m.element, m.takesLargest); }
auto fieldsOf(Is<PlainRun> auto& m) { return std::tie(m.latencyNs, m.route); }
auto fieldsOf(Is<TimedRun> auto& m) { return std::tie(m.latencyNs, m.sample, m.trace); }
auto fieldsOf(Is<Samples> auto& m) { return std::tie(m.plainRuns, m.timedRuns, m.compilingRuns); }
auto fieldsOf(Is<RunSettings> auto& m) {
    return std::tie(m.backend, m.threads, m.phase, m.optimisations.offBits, m.precision);
}
auto fieldsOf(Is<LiveSettings> auto& m) {
    return std::tie(m.run, m.dims, m.timesBackward, m.statisticsResets);
}
auto fieldsOf(Is<Watch> auto& m) {
    return std::tie(m.viewer, m.subject.source, m.subject.gradientOf, m.window);
}
auto fieldsOf(Is<Sight> auto& m) { return std::tie(m.watch, m.digest, m.remark); }
auto fieldsOf(Is<Place> auto& m) { return std::tie(m.unit, m.isBackward, m.done); }
auto fieldsOf(Is<StepRequest> auto& m) { return std::tie(m.place, m.after); }
auto fieldsOf(Is<Printed<Value>> auto& m) { return std::tie(m.key, m.text); }
auto fieldsOf(Is<Printed<Inlet>> auto& m) { return std::tie(m.key, m.text); }
auto fieldsOf(Is<Halt> auto& m) {
    return std::tie(m.place, m.previous, m.next, m.nodes, m.step, m.title, m.remark, m.doneNodes, m.values,
                    m.deltas, m.sums);
}
auto fieldsOf(Is<BreakSearch> auto& m) {
    return std::tie(m.breaks.nodes, m.breaks.nonFinite, m.sample, m.unit, m.after);
}
auto fieldsOf(Is<BreakHit> auto& m) { return std::tie(m.sample, m.place, m.node, m.cause); }
auto fieldsOf(Is<CaptureRequest> auto& m) { return std::tie(m.sample, m.watches, m.thumbnails, m.stepping); }
auto fieldsOf(Is<OutputGlance> auto& m) {
    return std::tie(m.node, m.problem, m.size, m.largestAt, m.largest, m.text, m.nans);
}
auto fieldsOf(Is<Thumbnail> auto& m) { return std::tie(m.node, m.planes, m.isSigned); }
auto fieldsOf(Is<Capture> auto& m) {
    return std::tie(m.request, m.path, m.outputs, m.thumbnails, m.sights, m.halt);
}
auto fieldsOf(Is<Assumption> auto& m) { return std::tie(m.sentence, m.brief); }
auto fieldsOf(Is<RunConditions> auto& m) {
    return std::tie(m.machine.cpu, m.machine.isa, m.machine.onednn, m.backend, m.phase, m.threads,
                    m.compileNs, m.warmUpRuns, m.warmUpNs, m.memory, m.without, m.precision,
                    m.isPrecisionEmulated);
}
auto fieldsOf(Is<BandwidthCeiling> auto& m) { return std::tie(m.level, m.bytesPerSecond); }
auto fieldsOf(Is<Ceilings> auto& m) { return std::tie(m.flopsPerSecond, m.bandwidths); }
auto fieldsOf(Is<PlanFacts> auto& m) {
    return std::tie(m.steps, m.diagnostics, m.assumptions, m.sampleCount, m.conditions, m.primitivesCreated,
                    m.hasOwnStatistics, m.whyNoBackward);
}
auto fieldsOf(Is<Optimizer> auto& m) {
    return std::tie(m.kind, m.rate, m.momentum, m.weightDecay, m.clipNorm);
}
auto fieldsOf(Is<TrainingSettings> auto& m) {
    return std::tie(m.run, m.epochs, m.batch, m.seed, m.optimizer, m.schedule, m.stepEpochs, m.stepFactor,
                    m.shuffles, m.augmentation.flips, m.augmentation.crop);
}
auto fieldsOf(Is<TrainingOrder> auto& m) {
    return std::tie(m.job, m.data, m.choices.label, m.choices.testShare, m.choices.seed, m.choices.ignored,
                    m.choices.loss, m.settings);
}
auto fieldsOf(Is<TrainingRequest> auto& m) {
    return std::tie(m.order, m.learns, m.rate, m.wantsWeights, m.shown, m.wantsPlan);
}
auto fieldsOf(Is<SampleCard> auto& m) { return std::tie(m.place, m.label, m.picture); }
auto fieldsOf(Is<DataNames> auto& m) { return std::tie(m.classes, m.columns, m.label, m.hasPixels); }
auto fieldsOf(Is<DataSummary> auto& m) {
    return std::tie(m.trainingSamples, m.testSamples, m.names, m.classes, m.remarks);
}
auto fieldsOf(Is<StepFigures> auto& m) { return std::tie(m.loss, m.accuracy, m.samples); }
auto fieldsOf(Is<Confusion> auto& m) { return std::tie(m.count, m.firstSamples); }
auto fieldsOf(Is<std::pair<std::int64_t, std::int64_t>> auto& m) { return std::tie(m.first, m.second); }
auto fieldsOf(Is<std::array<std::int64_t, 2>> auto& m) { return std::tie(m[0], m[1]); }
auto fieldsOf(Is<Evaluation> auto& m) {
    return std::tie(m.samples, m.batch, m.accuracy, m.loss, m.meanLatencyNs, m.confusion, m.branches, m.rmse,
                    m.r2);
}
auto fieldsOf(Is<InputStatistics> auto& m) { return std::tie(m.input, m.mean, m.deviation); }
auto fieldsOf(Is<TrainingReply> auto& m) {
    return std::tie(m.data, m.cards, m.steps, m.stepsPerEpoch, m.secondsPerStep, m.samplesPerSecond,
                    m.gradientNorms, m.weightsWithoutGradient, m.test, m.stepsDone, m.isDone, m.weights,
                    m.statistics);
}
auto fieldsOf(Is<TurnReply> auto& m) {
    return std::tie(m.error, m.blamed, m.failedSample, m.plan, m.samples, m.capture, m.fetched, m.hit,
                    m.searchedSamples, m.ceilings, m.training);
}
auto fieldsOf(Is<TurnRequest> auto& m) {
    return std::tie(m.settings, m.maxRuns, m.timesCapturedSample, m.budgetNs, m.capture, m.fetch, m.search,
                    m.measuresCeilings, m.training);
}

} // namespace ty
