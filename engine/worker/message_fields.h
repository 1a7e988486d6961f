#pragma once

#include "engine/report/recording_fields.h"
#include "engine/worker/protocol.h"

/// The fields of the message types that are never stored in a file, in the order in which they are sent. They
/// need no keys.
namespace ty::stored {

void fields(Is<std::monostate> auto& /*nothing*/, auto& /*field*/) {}
void fields(Is<TensorStatistics> auto& m, auto& field) {
    field.all(m.count, m.zeros, m.nans, m.infinities, m.min, m.max, m.mean, m.deviation, m.largestAt,
              m.smallestAt, m.firstNanAt, m.firstInfinityAt);
}
void fields(Is<Bins> auto& m, auto& field) { field.all(m.counts, m.low, m.high, m.holdIntegers); }
void fields(Is<CellRange> auto& m, auto& field) { field.all(m.firstRow, m.firstColumn, m.rows, m.columns); }
void fields(Is<PlaneAxis> auto& m, auto& field) {
    field.all(m.size, m.stride, m.block, m.firstCell, m.cellCount);
}
void fields(Is<PlaneWindow> auto& m, auto& field) { field.all(m.starts, m.rows, m.columns, m.keepsPeaks); }
void fields(Is<Planes> auto& m, auto& field) { field.all(m.window, m.values, m.indices); }
void fields(Is<ScoreRow> auto& m, auto& field) { field.all(m.start, m.count); }
void fields(Is<Ranking> auto& m, auto& field) { field.all(m.row, m.classes, m.scores, m.areProbabilities); }
void fields(Is<DigestWindow> auto& m, auto& field) { field.all(m.page, m.planes, m.ranked, m.leaf); }
void fields(Is<TensorDigest> auto& m, auto& field) {
    field.all(m.extents, m.statistics, m.histogram, m.page, m.pageRange, m.planes, m.ranking, m.tableType,
              m.leafPath, m.leaf, m.leafCount);
}
void fields(Is<Binding> auto& m, auto& field) { field.all(m.weight); }
void fields(Is<InputRef> auto& m, auto& field) { field.all(m.node, m.port); }
void fields(Is<UntimedRun> auto& m, auto& field) { field.all(m.latencyNs, m.route, m.sample); }
void fields(Is<Samples> auto& m, auto& field) { field.all(m.untimedRuns, m.timedRuns, m.compilingRuns); }
void fields(Is<RunSettings> auto& m, auto& field) {
    field.all(m.backend, m.threads, m.phase, m.optimisations.offBits, m.precision);
}
void fields(Is<ColumnChoices> auto& m, auto& field) {
    field.all(m.label, m.ignored, m.categories, m.texts, m.encoding);
}
void fields(Is<DataReference> auto& m, auto& field) { field.all(m.path, m.columns); }
void fields(Is<LiveSettings> auto& m, auto& field) {
    field.all(m.run, m.dims, m.timesBackward, m.statisticsResets, m.data, m.chosenSamples, m.givenInputs,
              m.dataReloads);
}
void fields(Is<Watch> auto& m, auto& field) {
    field.all(m.viewer, m.tensorRef.source, m.tensorRef.gradientOf, m.window);
}
void fields(Is<WatchResult> auto& m, auto& field) { field.all(m.watch, m.digest, m.remark); }
void fields(Is<RunPosition> auto& m, auto& field) { field.all(m.unit, m.isBackward, m.done); }
void fields(Is<StepRequest> auto& m, auto& field) { field.all(m.position, m.after); }
void fields(Is<Printed<Value>> auto& m, auto& field) { field.all(m.key, m.text); }
void fields(Is<Printed<InputRef>> auto& m, auto& field) { field.all(m.key, m.text); }
void fields(Is<Pause> auto& m, auto& field) {
    field.all(m.position, m.previous, m.next, m.nodes, m.step, m.title, m.remark, m.doneNodes, m.values,
              m.gradients, m.sums);
}
void fields(Is<BreakpointSearch> auto& m, auto& field) {
    field.all(m.breakpoints.nodes, m.breakpoints.nonFinite, m.sample, m.unit, m.after);
}
void fields(Is<BreakpointHit> auto& m, auto& field) { field.all(m.sample, m.position, m.node, m.cause); }
void fields(Is<CaptureRequest> auto& m, auto& field) {
    field.all(m.sample, m.watches, m.thumbnails, m.stepping);
}
void fields(Is<Thumbnail> auto& m, auto& field) { field.all(m.node, m.planes, m.isSigned); }
void fields(Is<Box> auto& m, auto& field) { field.all(m.left, m.top, m.right, m.bottom); }
void fields(Is<Finding> auto& m, auto& field) { field.all(m.number, m.name, m.score, m.box); }
void fields(Is<Answer> auto& m, auto& field) {
    field.all(m.output, m.kind, m.summary, m.problem, m.findings, m.mask);
}
void fields(Is<SampleOutcome> auto& m, auto& field) {
    field.all(m.label, m.answer, m.isRight, m.branches, m.latencyNs);
}
void fields(Is<Capture> auto& m, auto& field) {
    field.all(m.request, m.path, m.outputs, m.thumbnails, m.watchResults, m.pause, m.sampleFacts, m.tokens,
              m.answers, m.photo);
}
void fields(Is<SizeSet> auto& m, auto& field) { field.all(m.shapes, m.padding); }
void fields(Is<StreamSizes> auto& m, auto& field) { field.all(m.sets, m.setOfSample); }
void fields(Is<PlanFacts> auto& m, auto& field) {
    field.all(m.steps, m.diagnostics, m.assumptions, m.sampleCount, m.conditions, m.primitivesCreated,
              m.hasOwnStatistics, m.whyNoBackward, m.sizes, m.sampleNumbers);
}
void fields(Is<Optimizer> auto& m, auto& field) {
    field.all(m.kind, m.rate, m.momentum, m.weightDecay, m.clipNorm);
}
void fields(Is<TrainingSettings> auto& m, auto& field) {
    field.all(m.run, m.epochs, m.batch, m.seed, m.optimizer, m.schedule, m.stepEpochs, m.stepFactor,
              m.shuffles, m.augmentation.flips, m.augmentation.crop, m.teacher);
}
void fields(Is<TrainingOrder> auto& m, auto& field) {
    field.all(m.job, m.data, m.choices, m.settings, m.dims, m.classAxis, m.store, m.resumed, m.hostJob,
              m.files);
}
void fields(Is<SampleCard> auto& m, auto& field) { field.all(m.index, m.place, m.label, m.picture, m.text); }
void fields(Is<DataNames> auto& m, auto& field) { field.all(m.classes, m.columns, m.label, m.hasPixels); }
void fields(Is<DataSummary> auto& m, auto& field) {
    field.all(m.trainingSamples, m.testSamples, m.names, m.classes, m.remarks);
}
void fields(Is<PortCounts> auto& m, auto& field) { field.all(m.rows); }
void fields(Is<BranchClass> auto& m, auto& field) { field.all(m.count, m.right, m.firstSamples); }
void fields(Is<BranchClasses> auto& m, auto& field) { field.all(m.node, m.port, m.classes); }
void fields(Is<StepFigures> auto& m, auto& field) {
    field.all(m.loss, m.accuracy, m.samples, m.lossParts, m.branches);
}
void fields(Is<Confusion> auto& m, auto& field) { field.all(m.count, m.firstSamples); }
void fields(Is<std::pair<std::int64_t, std::int64_t>> auto& m, auto& field) { field.all(m.first, m.second); }
void fields(Is<Prediction> auto& m, auto& field) { field.all(m.sample, m.actual, m.predicted); }
void fields(Is<Evaluation> auto& m, auto& field) {
    field.all(m.samples, m.batch, m.accuracy, m.loss, m.meanLatencyNs, m.confusion, m.branches,
              m.classesByBranch, m.rmse, m.r2, m.predictions, m.agreement);
}
void fields(Is<InputStatistics> auto& m, auto& field) { field.all(m.input, m.mean, m.deviation); }
void fields(Is<TrainingReply> auto& m, auto& field) {
    field.all(m.run, m.data, m.cards, m.steps, m.stepsPerEpoch, m.secondsPerStep, m.samplesPerSecond,
              m.gradientNorms, m.weightsWithoutGradient, m.test, m.stepsDone, m.isDone, m.weights,
              m.statistics, m.fitted, m.fitNotes, m.earlierLosses, m.keptAs, m.whyNotKept);
}
void fields(Is<LiveRequest> auto& m, auto& field) {
    field.all(m.graph, m.settings, m.maxRuns, m.timesCapturedSample, m.budgetNs, m.capture, m.fetch, m.search,
              m.measuresCeilings, m.cards, m.firstOutcome);
}
void fields(Is<LiveReply> auto& m, auto& field) {
    field.all(m.error, m.blamed, m.failedSample, m.plan, m.samples, m.capture, m.fetched, m.hit,
              m.searchedSamples, m.ceilings, m.cards, m.outcomes);
}
void fields(Is<TrainingRequest> auto& m, auto& field) {
    field.all(m.order, m.model, m.learns, m.rate, m.wantsWeights, m.shown, m.budgetNs, m.wantsPlan, m.capture,
              m.fetch, m.measuresCeilings);
}
void fields(Is<InputChoices> auto& m, auto& field) {
    field.all(m.tensors, m.shapes, m.dims, m.batch, m.pictures, m.samples);
}
void fields(Is<DataChoices> auto& m, auto& field) { field.all(m.columns, m.testShare, m.seed, m.loss); }
void fields(Is<DataSource> auto& m, auto& field) { field.all(m.path, m.choices, m.classAxis); }
void fields(Is<StudiedModel> auto& m, auto& field) { field.all(m.graph, m.settings, m.inputs); }
void fields(Is<CompareJob> auto& m, auto& field) { field.all(m.models, m.data, m.seconds, m.tolerance); }
void fields(Is<SweepAxis> auto& m, auto& field) { field.all(m.kind, m.name, m.values); }
void fields(Is<SweepPoint> auto& m, auto& field) {
    field.all(m.values, m.latenciesNs, m.batch, m.bytes, m.accuracy, m.hasFreshWeights, m.isEmulated, m.error,
              m.runsPerSecond, m.p99sNs, m.exitRate);
}
void fields(Is<Sweep> auto& m, auto& field) { field.all(m.axes, m.points); }
void fields(Is<SweepJob> auto& m, auto& field) { field.all(m.model, m.data, m.axes, m.seconds); }
void fields(Is<SweepPassJob> auto& m, auto& field) { field.all(m.job, m.soFar, m.instructionSet); }
void fields(Is<QuantiseJob> auto& m, auto& field) {
    field.all(m.model, m.data, m.keptInF32, m.productsAreDynamic, m.mostSamples, m.weightBits, m.seconds,
              m.contextLength, m.correctsBias, m.isOnlyWhereFaster, m.maxDrop, m.minutes);
}
void fields(Is<Cost> auto& m, auto& field) { field.all(m.latencyNs, m.flops, m.bytes); }
void fields(Is<TimeRatio> auto& m, auto& field) { field.all(m.ratio, m.low, m.high); }
void fields(Is<Flip> auto& m, auto& field) { field.all(m.sample, m.before, m.after, m.index); }
void fields(Is<Agreement> auto& m, auto& field) {
    field.all(m.samples, m.answers, m.same, m.flippedSamples, m.flips);
}
void fields(Is<NodeComparison> auto& m, auto& field) {
    field.all(m.name, m.change, m.detail, m.costs, m.time, m.error);
}
void fields(Is<ValueComparison> auto& m, auto& field) {
    field.all(m.name, m.node, m.error, m.cosine, m.whyNot, m.agreement);
}
void fields(Is<Comparison> auto& m, auto& field) {
    field.all(m.costs, m.time, m.method, m.nodes, m.outputs, m.firstDivergence, m.comparedValues,
              m.unmatchedValues, m.notCompared);
}
void fields(Is<QuantisedLayer> auto& m, auto& field) { field.all(m.name, m.form, m.ownError); }
void fields(Is<OutputAgreement> auto& m, auto& field) { field.all(m.name, m.leastCosine, m.agreement); }
void fields(Is<TextScores> auto& m, auto& field) { field.all(m.tokens, m.perplexities, m.topTokenAgreement); }
void fields(Is<QuantisationReport> auto& m, auto& field) {
    field.all(m.layers, m.nodeErrors, m.outputs, m.weightBytes, m.weightBits, m.calibrationRuns,
              m.heldOutRuns, m.text, m.kept);
}
void fields(Is<Drop> auto& m, auto& field) { field.all(m.points, m.low, m.high); }
void fields(Is<Verdict> auto& m, auto& field) {
    field.all(m.measure, m.output, m.samples, m.scores, m.drop, m.agreement, m.divergence);
}
void fields(Is<QuantiseResult> auto& m, auto& field) {
    field.all(m.quantised.graph, m.quantised.report, m.timing, m.accuracies, m.verdict, m.missesBudget);
}
void fields(Is<Cut> auto& m, auto& field) { field.all(m.kind, m.node, m.amount, m.of); }
void fields(Is<CutJob> auto& m, auto& field) { field.all(m.model, m.data, m.cuts, m.seconds, m.isJudged); }
void fields(Is<CutResult> auto& m, auto& field) { field.all(m.graph, m.verdict, m.timing); }
void fields(Is<SurveyJob> auto& m, auto& field) { field.all(m.model, m.data, m.seconds); }
void fields(Is<CutTrial> auto& m, auto& field) {
    field.all(m.cut, m.nodes, m.savedNs, m.savedBytes, m.harm, m.drop);
}
void fields(Is<Survey> auto& m, auto& field) {
    field.all(m.latencyNs, m.measure, m.samples, m.trials, m.untried);
}
void fields(Is<Budget> auto& m, auto& field) { field.all(m.speedup, m.maxDrop, m.maxBytes); }
void fields(Is<ShrinkJob> auto& m, auto& field) {
    field.all(m.model, m.data, m.budget, m.minutes, m.only, m.recovers);
}
void fields(Is<Candidate> auto& m, auto& field) {
    field.all(m.title, m.graph, m.changes, m.isInt8, m.isOnOneThread, m.latencyNs, m.speedup, m.speedupInF32,
              m.flops, m.bytes, m.verdict);
}
void fields(Is<ShrinkResult> auto& m, auto& field) {
    field.all(m.budget, m.candidates, m.best, m.verdict, m.timing, m.timedOn, m.seconds);
}
void fields(Is<SpeechSettings> auto& m, auto& field) {
    field.all(m.languages, m.suppressed, m.suppressedFirst, m.noTimestamps, m.latestStart);
}
void fields(Is<GenerationSettings> auto& m, auto& field) {
    field.all(m.endTokens, m.contextLength, m.chatTemplate, m.specialTokens, m.opening, m.speech);
}
void fields(Is<SamplingChoices> auto& m, auto& field) {
    field.all(m.temperature, m.topK, m.topP, m.repetitionPenalty, m.seed);
}
void fields(Is<GenerateJob> auto& m, auto& field) {
    field.all(m.graph, m.settings, m.model, m.prompt, m.isChat, m.sound, m.language, m.keptTokens,
              m.mostTokens, m.ignoresEnd, m.sampling, m.isInspected, m.measuresBandwidth);
}
void fields(Is<Passage> auto& m, auto& field) { field.all(m.firstToken, m.source, m.prompt, m.opening); }
void fields(Is<Alternative> auto& m, auto& field) { field.all(m.label, m.probability); }
void fields(Is<GeneratedToken> auto& m, auto& field) {
    field.all(m.id, m.text, m.latencyNs, m.probability, m.alternatives);
}
void fields(Is<Generation> auto& m, auto& field) {
    field.all(m.prompt, m.tokens, m.passages, m.end, m.done, m.totalNs, m.cacheBytes, m.memoryBytesPerSecond,
              m.conditions, m.promptProfile, m.tokenProfile);
}
void fields(Is<Position> auto& m, auto& field) { field.all(m.x, m.y); }
void fields(Is<FrameSize> auto& m, auto& field) { field.all(m.width, m.height); }
void fields(Is<Note> auto& m, auto& field) { field.all(m.text, m.position, m.parent, m.frame); }
void fields(Is<std::pair<std::string, std::string>> auto& m, auto& field) { field.all(m.first, m.second); }
void fields(Is<Annotation> auto& m, auto& field) { field.all(m.doc, m.properties); }
void fields(Is<DeclaredType> auto& m, auto& field) { field.all(m.containers, m.element, m.shape); }
void fields(Is<Metadata> auto& m, auto& field) {
    field.all(m.opsets, m.irVersion, m.producer, m.producerVersion, m.domain, m.modelVersion, m.graphName,
              m.functions, m.model, m.graph, m.nodes, m.values, m.types);
}
void fields(Is<Model> auto& m, auto& field) {
    field.all(m.graph, m.positions, m.notes, m.metadata, m.bends, m.data);
}
void fields(Is<TrainingStart> auto& m, auto& field) {
    field.all(m.reseeds, m.standardises, m.restoresNorms, m.leavesTables, m.hasTeacher);
}
void fields(Is<TrainJob> auto& m, auto& field) {
    field.all(m.model, m.data, m.settings, m.start, m.frozen, m.unfrozen, m.store, m.run);
}
void fields(Is<SearchAxis> auto& m, auto& field) { field.all(m.name, m.values); }
void fields(Is<SearchPlan> auto& m, auto& field) {
    field.all(m.axes, m.randomVariants, m.seeds, m.halving, m.maxLatencyNs, m.validationShare, m.keepsWeights,
              m.standardises, m.settings, m.data);
}
void fields(Is<SearchJob> auto& m, auto& field) { field.all(m.model, m.plan, m.store, m.resumed); }
void fields(Is<KeptResult> auto& m, auto& field) { field.all(m.id, m.report); }
void fields(Is<EntryFiles> auto& m, auto& field) { field.all(m.revisions, m.contents); }
void fields(Is<StoreFiles> auto& m, auto& field) { field.all(m.entries, m.running, m.isComplete); }
void fields(Is<HostJobRequest> auto& m, auto& field) { field.all(m.id, m.action, m.known, m.job, m.files); }
void fields(Is<HostJobStatus> auto& m, auto& field) { field.all(m.state, m.done, m.notes, m.files, m.reply); }
void fields(Is<JobProgress> auto& m, auto& field) { field.all(m.done, m.written, m.found); }
void fields(Is<JobFailure> auto& m, auto& field) { field.all(m.message); }

} // namespace ty::stored
