#include "engine/worker/live_worker.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/literal.h"
#include "engine/core/stopwatch.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/debug/breakpoint_search.h"
#include "engine/debug/pausing.h"
#include "engine/debug/thumbnails.h"
#include "engine/profile/ceilings.h"
#include "engine/session/lookup.h"
#include "engine/session/session_answers.h"
#include "engine/worker/sample_outcomes.h"

#include <algorithm>
#include <utility>

namespace ty {
namespace {

constexpr std::int64_t liveWarmUpNs = 10'000'000;
constexpr std::int64_t uninterruptedNs = 10'000'000;

OutputSummary summariseOutput(const Session& session, std::size_t index) {
    const NodeId node = session.outputs()[index].node;
    try {
        const Tensor value = session.output(index);
        if (!isNumber(value.element()) || (value.size() == 1 && !isFloat(value.element())))
            return {.node = node,
                    .text = isShortEnoughToType(value) ? formatLiteral(value, value.element())
                                                       : toString(value.type())};
        const TensorStatistics statistics = statisticsOf(value);
        return {node, {}, statistics.count, statistics.largestAt, statistics.max, {}, statistics.nans};
    } catch (const Error& error) {
        return {node, error.what()};
    }
}

/// The picture that the model got, small enough to send, if an answer is to be drawn on it.
std::optional<Tensor> photoUnder(const std::vector<Answer>& answers, const Graph& graph,
                                 const InputValues& inputs) {
    constexpr std::int64_t mostSide = 640;
    const std::optional<FedPicture> fed = pictureAmong(graph, inputs);
    if (!fed || std::ranges::none_of(answers, ops::isDrawnOnPhoto, &Answer::kind))
        return std::nullopt;
    Sides sides = fed->sides();
    const std::int64_t longest = std::max(std::ranges::max(sides), mostSide);
    for (std::int64_t& side : sides)
        side = std::max<std::int64_t>(side * mostSide / longest, 1);
    return resizedPicture(pictureInBatch(fed->batch, *fed->input, fed->axes), sides);
}

Texts tokensAmong(const Graph& graph, const InputValues& inputs) {
    const Node* ids = textInputOf(graph);
    try {
        return ids && inputs.contains(ids->id) ? TextEncoder(*ids).labelsOf(inputs.at(ids->id)) : Texts();
    } catch (const Error&) {
        return {}; // A tokenizer that cannot be read is reported when it is given text.
    }
}

} // namespace

LiveWorker::LiveWorker(std::function<bool()> isInterrupted)
    : isInterrupted_(std::move(isInterrupted)),
      options_{.asFarAsValid = true, .sharedBackend = cpu::makeBackend()} {
    options_.inputs.pictureCache = std::make_shared<PictureCache>();
}

LiveReply LiveWorker::take(const LiveRequest& request) {
    LiveReply reply;
    try {
        work(request, reply);
        return reply;
    } catch (const NodeError& error) {
        reply = {error.what(), error.node()};
    } catch (const std::bad_alloc&) {
        reply = {"there is not enough memory to run this model"};
    } catch (const std::exception& error) {
        reply = {error.what()};
    }
    reply.failedSample = timed_ ? static_cast<std::int64_t>(timed_->latestSample()) : 0;
    profiler_.reset();
    timed_.reset();
    return reply;
}

void LiveWorker::work(const LiveRequest& request, LiveReply& reply) {
    if (request.graph)
        load(*request.graph, request.settings);
    if (!inspection_)
        fail("no model is loaded");
    if (request.fetch) {
        Capture scratch{*request.fetch};
        reply.fetched = inspection_->watcher.fetch(*request.fetch, pause(scratch));
        return;
    }
    if (timed_)
        measure(request, reply);
    if (timed_ && request.search)
        search(*request.search, request.budgetNs, reply);
    if (request.capture)
        reply.capture = capture(*request.capture);
    if (timed_)
        describeSamples(request, reply);
    retired_.reset();
    if (timed_)
        reply.plan = changedPlanFacts();
}

/// Binding new sizes may add a step, give a step another kernel, or need more memory.
std::optional<PlanFacts> LiveWorker::changedPlanFacts() {
    const std::int64_t bindings = timed_->bindings().count;
    const bool hasBound = std::exchange(reportedBindings_, bindings) != bindings;
    if (reported_ && reported_->steps.size() == timed_->steps().size() &&
        (!hasBound || (reported_->steps == timed_->steps() &&
                       reported_->conditions.memory.total() >= timed_->memory().total())))
        return std::nullopt;
    return reported_ = planFacts();
}

void LiveWorker::measure(const LiveRequest& request, LiveReply& reply) {
    if (request.measuresCeilings)
        reply.ceilings = measureCeilings(timed_->settings().threads);
    if (timed_->steps().empty())
        return;
    Samples& samples = reply.samples;
    if (request.timesCapturedSample && request.capture) {
        samples = profiler_->measureOnce(request.capture->sample);
        return;
    }
    for (const Stopwatch clock; samples.size() < request.maxRuns;) {
        Samples more = profiler_->measure(request.maxRuns - samples.size(),
                                          std::min(request.budgetNs - clock.elapsedNs(), uninterruptedNs));
        std::ranges::move(more.untimedRuns, std::back_inserter(samples.untimedRuns));
        std::ranges::move(more.timedRuns, std::back_inserter(samples.timedRuns));
        samples.compilingRuns += more.compilingRuns;
        if (clock.elapsedNs() >= request.budgetNs || (isInterrupted_ && isInterrupted_()))
            break;
    }
}

void LiveWorker::search(BreakpointSearch wanted, std::int64_t budgetNs, LiveReply& reply) {
    const auto sampleCount = std::ssize(timed_->feed().samples);
    const bool hasBackward = settings_.timesBackward && whyNoBackward_.empty();
    const Stopwatch clock;
    do {
        wanted.sample %= sampleCount;
        try {
            reply.hit = findBreakpoint(inspection_->runs, *timed_, wanted, hasBackward);
        } catch (const NodeError&) {
            timed_->inspect(wanted.sample); // Makes this the latest sample, so that the error names it.
            throw;
        }
        ++reply.searchedSamples;
        ++wanted.sample;
        wanted.after.reset();
    } while (!reply.hit && reply.searchedSamples < sampleCount && clock.elapsedNs() < budgetNs);
}

void LiveWorker::describeSamples(const LiveRequest& request, LiveReply& reply) {
    const auto count = std::ssize(data_.runs());
    for (const std::int64_t run : request.cards) {
        if (run >= 0 && run < count)
            reply.cards.push_back(data_.cardOf(run));
    }
    const Stopwatch clock;
    for (std::int64_t run = request.firstOutcome.value_or(count); run >= 0 && run < count; ++run) {
        reply.outcomes.push_back(outcomeOfRun(inspection_->runs.graph(), *timed_, data_, run));
        if (clock.elapsedNs() >= request.budgetNs || (isInterrupted_ && isInterrupted_()))
            break;
    }
}

PlanFacts LiveWorker::planFacts() const {
    Assumptions assumptions = data_.notes();
    if (!settings_.givenInputs.empty())
        assumptions.push_back({"using the text that led to the chosen token", "the chosen token"});
    std::ranges::copy(timed_->feed().assumptions, std::back_inserter(assumptions));
    return {timed_->steps(),
            timed_->diagnostics(),
            assumptions,
            std::ssize(timed_->feed().samples),
            profiler_->conditions(),
            createdForPlan_,
            timed_->training().updates > 0,
            whyNoBackward_,
            data_.sizes(),
            data_.firstSamples()};
}

void LiveWorker::load(const Graph& graph, const LiveSettings& settings) {
    data_.follow(graph, settings);
    const std::int64_t createdBefore = primitivesCreated();
    settings_.run.phase = settings.run.phase;
    const bool onlyPhaseDiffers = timed_ && settings_ == settings && inspection_->runs.graph() == graph;
    settings_ = settings;
    options_.settings = settings.run;
    options_.inputs.samples = settings.givenInputs.empty() ? data_.runs() : std::vector{settings.givenInputs};
    options_.inputs.dims.clear();
    for (const OpenDim& dim : openDimsOf(graph)) {
        if (const auto chosen = settings.dims.find(dim.name);
            chosen != settings.dims.end() && settings.givenInputs.empty())
            options_.inputs.dims.insert(*chosen);
    }
    reported_.reset();
    outcome_.reset();
    if (onlyPhaseDiffers) {
        inspection_->runs.setPhase(settings.run.phase);
        timed_->setPhase(settings.run.phase);
    } else {
        options_.sharedTraining = std::make_shared<TrainingState>();
        retired_ = std::exchange(inspection_, std::make_unique<Inspection>(graph, options_));
        // The old plan lives until the new one is compiled, so that its primitives and weights stay cached.
        timed_ = compileTimed(graph);
        profiler_ = std::make_unique<Profiler>(*timed_);
    }
    profiler_->warmUp(liveWarmUpNs);
    createdForPlan_ = primitivesCreated() - createdBefore;
}

std::unique_ptr<Session> LiveWorker::compileTimed(const Graph& graph) {
    whyNoBackward_.clear();
    if (settings_.timesBackward) {
        try {
            SessionOptions options = options_;
            // The choice of objective makes no difference to the time.
            options.gradients = everyGradient(graph, findObjective(graph, {}), false);
            return std::make_unique<Session>(graph, options);
        } catch (const Error& error) {
            whyNoBackward_ = error.what();
        }
    }
    return std::make_unique<Session>(graph, options_);
}

const LiveWorker::Outcome& LiveWorker::outcomeOf(std::int64_t sample) {
    const std::uint64_t updates = timed_->training().updates;
    if (outcome_ && outcome_->sample == sample && outcome_->statisticUpdates == updates)
        return *outcome_;
    Outcome outcome{sample, updates};
    timed_->inspect(sample, &outcome.path);
    if (data_.sizes().areMixed())
        outcome.steps = timed_->stepsOfLatestRun();
    for (std::size_t index = 0; index < timed_->outputs().size() && !timed_->outputs()[index].isGradient;
         ++index)
        outcome.outputs.push_back(summariseOutput(*timed_, index));
    const Graph& graph = inspection_->runs.graph();
    const InputValues& inputs =
        timed_->feed().samples[static_cast<std::size_t>(sample) % timed_->feed().samples.size()];
    outcome.answers = answersOf(graph, *timed_, inputs);
    outcome.photo = photoUnder(outcome.answers, graph, inputs);
    outcome.tokens = tokensAmong(graph, inputs);
    return outcome_.emplace(std::move(outcome));
}

std::optional<RunProgress> LiveWorker::pause(Capture& capture) {
    const CaptureRequest& request = capture.request;
    if (!request.stepping)
        return std::nullopt;
    PausedRun run = runToPause(inspection_->runs, timed_.get(), request, *request.stepping);
    capture.pause = std::move(run.pause);
    capture.path.branches = std::move(run.branches);
    return std::move(run.progress);
}

Capture LiveWorker::capture(const CaptureRequest& request) {
    Capture capture{.request = request, .sampleFacts = data_.factsOf(request.sample)};
    if (!settings_.givenInputs.empty())
        capture.sampleFacts.shapes = shapesOf(settings_.givenInputs);
    const std::optional<RunProgress> progress = pause(capture);
    if (timed_ && !progress) {
        const Outcome& outcome = outcomeOf(request.sample);
        capture.path = outcome.path;
        capture.outputs = outcome.outputs;
        capture.sampleFacts.steps = outcome.steps;
        capture.tokens = outcome.tokens;
        capture.answers = outcome.answers;
        capture.photo = outcome.photo;
    }
    if (timed_)
        capture.thumbnails =
            inputThumbnails(inspection_->runs.graph(), timed_->feed(), request.sample, !data_.runs().empty());
    inspection_->watcher.inspect(capture, progress);
    return capture;
}

} // namespace ty
