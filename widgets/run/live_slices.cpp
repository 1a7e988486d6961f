// The part of LiveRun that sends time slices to the worker and handles its replies.

#include "widgets/run/live_run.h"
#include "widgets/run/recorded_tensors.h"

#include <utility>

namespace ty::ui {
namespace {

constexpr std::int64_t liveSliceNs = 50'000'000;
constexpr std::int64_t maxRunsPerSlice = 10'000;
constexpr int maxConsecutiveCrashes = 3;

// These are a little under 200 and 500 ms because a time slice may overrun them. Timings then update about
// five times a second, and tensors twice.
constexpr int publishIntervalMs = 180;
constexpr int sampleIntervalMs = 400;

/// Lets the window finish painting before the next runs are timed.
constexpr int paintingPauseMs = 15;

/// How long slow models wait after user input. Runs that overlap input are discarded anyway, and a long run
/// would keep the views waiting for their tensors.
constexpr int inputPauseMs = 400;

/// Measuring the roofline ceilings takes a while, so it waits until an edit's first timings have been shown.
constexpr int ceilingsDelayMs = 800;

} // namespace

void LiveRun::schedule(int delayMs) {
    if (!sliceTimer_.isActive() || delayMs > 0)
        sliceTimer_.start(delayMs);
}

bool LiveRun::yieldsToUser() const {
    const bool isHeavy = store_.live().wholeProfile().latency.medianNs > liveSliceNs || document_.isLarge();
    return running_ && isHeavy && input_.wasActiveWithin(inputPauseMs);
}

void LiveRun::answerFromRecording() {
    if (std::exchange(askedCapture_, wantedCapture()) != wantedCapture())
        recorded_->inspect(requests_.watches());
    while (const std::vector<TensorRef>* tensorRefs = showsRecording() ? requests_.nextFetch() : nullptr) {
        std::vector<std::optional<Tensor>> tensors;
        std::ranges::transform(*tensorRefs, std::back_inserter(tensors),
                               [this](const TensorRef& tensorRef) { return recorded_->whole(tensorRef); });
        requests_.answerFetch(tensors);
    }
}

void LiveRun::runSlice() {
    if (!debugger_.stepping())
        announcedPause_.reset();
    if (showsRecording())
        return answerFromRecording();
    // Even a new plan keeps the views of a large graph busy for several frames.
    if (document_.isLarge() && yieldsToUser()) {
        inputPauseTimer_.start(inputPauseMs);
        return;
    }
    if (std::exchange(isPublishPending_, false))
        publish();
    if (followsTraining_) {
        emit readyForTrainingSlice();
        return;
    }
    std::optional<LiveRequest> request = worker_.isBusy() || suspensions_ > 0 ? std::nullopt : nextRequest();
    if (!request)
        return;
    if (!std::exchange(workerHasGraph_, true))
        request->graph = document_.graph();
    askedSearch_ = request->search;
    input_.setDisturbed(false);
    overdueTimer_.start();
    sinceSliceBegan_.start();
    worker_.send(*request);
}

std::optional<LiveRequest> LiveRun::nextRequest() {
    LiveRequest request{.settings = settings_, .budgetNs = liveSliceNs};
    const bool workerCanCapture = store_.live().error.empty() || store_.live().blamed;
    if (requests_.nextFetch() && workerCanCapture) {
        request.fetch = nextFetch();
        return request;
    }
    if (!store_.live().error.empty()) {
        requests_.abandonFetches();
        // If the error is in one node, the values before that node can still be captured.
        if (workerCanCapture)
            addCapture(request);
        return request.capture ? std::optional(request) : std::nullopt;
    }

    const bool hasWork = !store_.live().plan || !store_.live().plan->steps.empty();
    const bool yields = yieldsToUser();
    if (yields)
        inputPauseTimer_.start(inputPauseMs);
    else if (hasWork && (running_ || wantsOneRun_))
        request.maxRuns = running_ ? maxRunsPerSlice : 1;
    request.timesCapturedSample = request.maxRuns > 0 && !running_;
    addCapture(request);
    if (store_.live().plan && (running_ || debugger_.breakpoints().nonFinite != NonFiniteBreakpoint::Off))
        request.search = debugger_.nextSearch(store_.live().plan->sampleCount);
    if (ceilingTriesLeft_ > 0 && !yields && store_.live().wholeProfile().latency.count > 0 &&
        !request.capture && !request.search && (!running_ || sinceCompiled_.hasExpired(ceilingsDelayMs)))
        return LiveRequest{.settings = settings_, .measuresCeilings = true};
    if (store_.live().plan && !yields)
        request.cards = samples_.missingCards();
    if (!yields && !request.search && wantsOutcomesNow()) {
        request.maxRuns = 0;
        request.firstOutcome = samples_.nextOutcome();
    }
    const bool asks = request.maxRuns > 0 || request.capture || request.search || request.firstOutcome ||
                      !request.cards.empty();
    return asks ? std::optional(request) : std::nullopt;
}

/// A continuous run gives every other time slice to the samples' outcomes, until it has them all.
bool LiveRun::wantsOutcomesNow() {
    const bool isTurn = !running_ || (!askedForOutcomes_ && store_.live().wholeProfile().latency.count > 0);
    return askedForOutcomes_ = isTurn && store_.live().plan && samples_.nextOutcome() && !wantsOneRun_ &&
                               !debugger_.stepping();
}

std::optional<CaptureRequest> LiveRun::nextFetch() const {
    const std::vector<TensorRef>* tensorRefs = requests_.nextFetch();
    if (!tensorRefs)
        return std::nullopt;
    const std::optional<Capture>& shown = store_.live().capture;
    CaptureRequest fetch{.sample = shown ? shown->request.sample : sample_, .stepping = debugger_.stepping()};
    for (const TensorRef& tensorRef : *tensorRefs)
        fetch.watches.push_back({0, tensorRef});
    return fetch;
}

bool LiveRun::addViewRequests(TrainingRequest& request) {
    if (!followsTraining_)
        return false;
    request.wantsPlan = !std::exchange(workerHasGraph_, true);
    if (askedCapture_ != wantedCapture())
        request.capture = wantedCapture();
    // Training changes the tensors, so capture again in the next time slice, and once more after the last.
    askedCapture_ = request.learns ? std::nullopt : std::optional(wantedCapture());
    request.fetch = nextFetch();
    request.measuresCeilings = ceilingTriesLeft_ > 0 && store_.live().wholeProfile().latency.count > 0;
    input_.setDisturbed(suspensions_ > 0);
    sinceSliceBegan_.start();
    return request.wantsPlan || request.capture || request.fetch || request.measuresCeilings;
}

void LiveRun::acceptTrainingSlice(LiveReply reply) {
    reply.error.clear(); // The training panel shows it.
    if (followsTraining_)
        accept(reply);
}

void LiveRun::addCapture(LiveRequest& request) {
    if (running_ && store_.live().plan && sinceSampleChanged_.hasExpired(sampleIntervalMs)) {
        if (isPlaying_)
            stepSample(1);
        sinceSampleChanged_.restart();
        // With one sample, only the statistics that training gathers can change a tensor.
        if (settings_.run.phase == Phase::Training)
            askedCapture_.reset();
    }
    if (askedCapture_ != wantedCapture() || request.timesCapturedSample ||
        (!workerHasGraph_ && request.maxRuns > 0))
        request.capture = askedCapture_ = wantedCapture();
}

void LiveRun::accept(const LiveReply& reply) {
    overdueTimer_.stop();
    abandonTimer_.stop();
    if (!workerHasGraph_) {
        schedule();
        return;
    }
    consecutiveCrashes_ = 0;
    if (!reply.error.empty()) {

        wantsOneRun_ = false;
        sample_ = reply.failedSample;
        askedCapture_.reset();
        store_.setError(reply.error, reply.blamed);
    }
    if (reply.plan) {
        if (!store_.live().plan)
            sinceCompiled_.restart();
        store_.setPlan(*reply.plan);
        samples_.setSamples(reply.plan->sampleNumbers);
    }
    samples_.add(reply.cards, reply.outcomes);
    if (reply.ceilings) {
        ceilingTriesLeft_ = input_.isDisturbed() ? ceilingTriesLeft_ - 1 : 0;
        if (ceilingTriesLeft_ <= 0)
            store_.setCeilings(reply.ceilings);
    }
    // Ignore the search's result if the breakpoints have changed since the request.
    if (askedSearch_ && store_.live().plan &&
        askedSearch_ == debugger_.nextSearch(store_.live().plan->sampleCount)) {
        debugger_.recordSearch(reply.searchedSamples, reply.hit);
        if (reply.hit) {
            running_ = false;
            sample_ = reply.hit->sample;
        }
    }
    record(reply.samples);
    if (reply.capture)
        acceptCapture(*reply.capture);

    const bool mustPublish = reply.plan || reply.capture || !reply.error.empty() || !running_;
    if (document_.isLarge() && yieldsToUser()) {
        isPublishPending_ = true;
        schedule();
    } else if (mustPublish || sincePublished_.elapsed() + sinceSliceBegan_.elapsed() >= publishIntervalMs) {
        publish();
        schedule(paintingPauseMs);
    } else {
        schedule();
    }
    if (!reply.fetched.empty() && requests_.nextFetch())
        requests_.answerFetch(reply.fetched);
}

void LiveRun::acceptCapture(const Capture& capture) {
    store_.setCapture(capture);
    if (!capture.pause || capture.request.stepping != debugger_.stepping())
        return;
    debugger_.syncToPause(*capture.pause);
    if (askedCapture_)
        askedCapture_->stepping = debugger_.stepping();
    const std::pair position(capture.request.sample, capture.pause->position);
    if (std::exchange(announcedPause_, position) != position && !capture.pause->nodes.empty())
        emit paused(debugger_.hit() ? debugger_.hit()->node : capture.pause->nodes.back());
}

void LiveRun::record(const Samples& samples) {
    if (samples.size() == 0)
        return;
    if (input_.isDisturbed())
        return store_.countDisturbed(samples);
    wantsOneRun_ = false;
    store_.addSamples(samples);
}

void LiveRun::publish() {

    sincePublished_.restart();
    store_.publish();
}

void LiveRun::recover(const QString& cause) {
    abandonTimer_.stop();
    const int crashes = consecutiveCrashes_ + 1;
    restart();
    consecutiveCrashes_ = crashes;
    if (location().isRemote()) {
        store_.setError(std::format(
            "The run on {} stopped: {}\nNothing was lost. Start the live run to connect again, or choose "
            "Run → Machine → This machine.",
            location().host, cause.toStdString()));
        return publish();
    }
    if (crashes < maxConsecutiveCrashes) {
        emit workerRestarted(
            QString("The worker process stopped (%1). Another has been started, and nothing was lost.")
                .arg(cause));
        return;
    }
    store_.setError(std::format(
        "The worker process stopped {} times in a row ({}). Edit the model or run it again to retry.",
        crashes, cause.toStdString()));
    publish();
}

/// Kills the worker if its time slice is no longer wanted: the graph has changed, or the user has stopped.
void LiveRun::abandonSlice() {
    const bool isWanted = workerHasGraph_ && (running_ || wantsOneRun_);
    // Reconnecting would send all the weights again, so after an edit a remote worker is left to finish.
    if (!worker_.isBusy() || isWanted || (location().isRemote() && running_))
        return;
    worker_.kill();
    const bool wasPaused = workerHasGraph_;
    // A new worker numbers its steps from the start, so the old results no longer apply.
    dropResults();
    // Set an error, or the next click would start a run and an endless Loop would hang again.
    if (wasPaused && !document_.graph().nodesOf(own::loop).empty())
        store_.setError("A run was stopped before it ended. If a Loop is endless, give it a trip limit or "
                        "mend its condition.");
    schedule();
}

} // namespace ty::ui
