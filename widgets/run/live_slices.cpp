// The part of LiveRun that takes turns with the worker.

#include "widgets/run/live_run.h"
#include "widgets/run/recorded_tensors.h"

#include <utility>

namespace ty::ui {
namespace {

constexpr std::int64_t burstNs = 50'000'000;
constexpr std::int64_t maxRunsPerBurst = 10'000;
constexpr int maxDeathsInARow = 3;

// A turn may end a little after each of these, and still give timings five times a second and tensors twice.
constexpr int publishIntervalMs = 180;
constexpr int sampleIntervalMs = 400;

/// Lets the window finish painting before the next runs are timed.
constexpr int paintingPauseMs = 15;

/// Runs that overlap input count for nothing, and a long one would keep the views waiting for their tensors.
constexpr int inputPauseMs = 400;

/// The ceilings take a moment, which should not come between an edit and its first times.
constexpr int ceilingsDelayMs = 800;

} // namespace

void LiveRun::schedule(int delayMs) {
    if (!sliceTimer_.isActive() || delayMs > 0)
        sliceTimer_.start(delayMs);
}

bool LiveRun::yieldsToUser() const {
    const bool isHeavy = store_.live().profile.latency.medianNs > burstNs || document_.isLarge();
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
    if (std::exchange(owesPublishing_, false))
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
    LiveRequest request{.settings = settings_, .budgetNs = burstNs};
    const bool workerCanCapture = store_.live().error.empty() || store_.live().blamed;
    if (requests_.nextFetch() && workerCanCapture) {
        request.fetch = nextFetch();
        return request;
    }
    if (!store_.live().error.empty()) {
        requests_.abandonFetches();
        // A node's own error leaves the values before it to be looked at.
        if (workerCanCapture)
            addCapture(request);
        return request.capture ? std::optional(request) : std::nullopt;
    }

    const bool hasWork = !store_.live().plan || !store_.live().plan->steps.empty();
    const bool yields = yieldsToUser();
    if (yields)
        inputPauseTimer_.start(inputPauseMs);
    else if (hasWork && (running_ || wantsOneRun_))
        request.maxRuns = running_ ? maxRunsPerBurst : 1;
    request.timesCapturedSample = request.maxRuns > 0 && !running_;
    addCapture(request);
    if (store_.live().plan && (running_ || debugger_.breakpoints().nonFinite != NonFiniteBreakpoint::Off))
        request.search = debugger_.nextSearch(store_.live().plan->sampleCount);
    if (ceilingTriesLeft_ > 0 && !yields && store_.live().profile.latency.count > 0 && !request.capture &&
        !request.search && (!running_ || sinceCompiled_.hasExpired(ceilingsDelayMs)))
        return LiveRequest{.settings = settings_, .measuresCeilings = true};
    return request.maxRuns > 0 || request.capture || request.search ? std::optional(request) : std::nullopt;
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
    // New weights give new tensors, so it asks again in the next time slice, and once more after the last.
    askedCapture_ = request.learns ? std::nullopt : std::optional(wantedCapture());
    request.fetch = nextFetch();
    request.measuresCeilings = ceilingTriesLeft_ > 0 && store_.live().profile.latency.count > 0;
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
        stepSample(1);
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
    patienceTimer_.stop();
    if (!workerHasGraph_) {
        schedule();
        return;
    }
    deathsInARow_ = 0;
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
    }
    if (reply.ceilings) {
        ceilingTriesLeft_ = input_.isDisturbed() ? ceilingTriesLeft_ - 1 : 0;
        if (ceilingTriesLeft_ <= 0)
            store_.setCeilings(reply.ceilings);
    }
    // The breaks may have changed meanwhile.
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

    const bool isNews = reply.plan || reply.capture || !reply.error.empty() || !running_;
    if (document_.isLarge() && yieldsToUser()) {
        owesPublishing_ = true;
        schedule();
    } else if (isNews || sincePublished_.elapsed() + sinceSliceBegan_.elapsed() >= publishIntervalMs) {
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
    debugger_.settleAt(*capture.pause);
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
    patienceTimer_.stop();
    const int deaths = deathsInARow_ + 1;
    restart();
    deathsInARow_ = deaths;
    if (location().isRemote()) {
        store_.setError(std::format(
            "The run on {} stopped: {}\nNothing was lost. Start the live run to connect again, or choose "
            "Run → Machine → This machine.",
            location().host, cause.toStdString()));
        return publish();
    }
    if (deaths < maxDeathsInARow) {
        emit workerRestarted(
            QString("The worker process stopped (%1). Another has been started, and nothing was lost.")
                .arg(cause));
        return;
    }
    store_.setError(std::format(
        "The worker process stopped {} times in a row ({}). Edit the model or run it again to retry.", deaths,
        cause.toStdString()));
    publish();
}

/// The turn is for an older graph, or the user has paused.
void LiveRun::abandonSlice() {
    const bool isWanted = workerHasGraph_ && (running_ || wantsOneRun_);
    // Connecting anew would send all the weights again, so an edit waits for another machine.
    if (!worker_.isBusy() || isWanted || (location().isRemote() && running_))
        return;
    worker_.kill();
    const bool wasPaused = workerHasGraph_;
    // A new worker numbers its steps afresh.
    dropResults();
    // Were it left to run again for the next click, an endless Loop would hang again.
    if (wasPaused && !document_.graph().nodesOf(own::loop).empty())
        store_.setError("A run was stopped before it ended. If a Loop is endless, give it a trip limit or "
                        "mend its condition.");
    schedule();
}

} // namespace ty::ui
