// The part of LiveRun that takes turns with the worker.

#include "widgets/model/live_run.h"
#include "widgets/model/recorded_tensors.h"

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
    if (!turnTimer_.isActive() || delayMs > 0)
        turnTimer_.start(delayMs);
}

bool LiveRun::yieldsToUser() const {
    const bool isHeavy = results_.profile.latency.medianNs > burstNs || document_.isLarge();
    return running_ && isHeavy && !sinceInput_.hasExpired(inputPauseMs);
}

void LiveRun::takeTurn() {
    if (showsRecording()) {
        if (std::exchange(askedCapture_, wantedCapture_) != wantedCapture_)
            recorded_->look(wantedCapture_.watches);
        for (const Fetch& fetch : std::exchange(fetches_, {})) {
            std::vector<std::optional<Tensor>> tensors;
            std::ranges::transform(fetch.subjects, std::back_inserter(tensors),
                                   [this](const Subject& subject) {
                                       return recorded_ ? recorded_->whole(subject) : std::nullopt;
                                   });
            fetch.done(tensors);
        }
        return;
    }
    // Even a new plan keeps the views of a large graph busy for several frames.
    if (document_.isLarge() && yieldsToUser()) {
        inputPauseTimer_.start(inputPauseMs);
        return;
    }
    if (std::exchange(owesPublishing_, false))
        publish();
    if (followsTraining_) {
        emit readyForTrainingTurn();
        return;
    }
    std::optional<TurnRequest> request = worker_.isBusy() || suspensions_ > 0 ? std::nullopt : nextRequest();
    if (!request)
        return;
    if (!std::exchange(workerHasGraph_, true))
        request->graph = document_.graph();
    askedSearch_ = request->search;
    disturbed_ = false;
    overdueTimer_.start();
    sinceTurnBegan_.start();
    worker_.send(*request);
}

std::optional<TurnRequest> LiveRun::nextRequest() {
    TurnRequest request{.settings = settings_, .budgetNs = burstNs};
    const bool workerCanLook = results_.error.empty() || results_.blamed;
    if (!fetches_.empty() && workerCanLook) {
        request.fetch = nextFetch();
        return request;
    }
    if (!results_.error.empty()) {
        for (const Fetch& fetch : std::exchange(fetches_, {}))
            fetch.done(std::vector<std::optional<Tensor>>(fetch.subjects.size()));
        // A node's own error leaves the values before it to be looked at.
        if (workerCanLook)
            addCapture(request);
        return request.capture ? std::optional(request) : std::nullopt;
    }

    const bool hasWork = !results_.plan || !results_.plan->steps.empty();
    const bool yields = yieldsToUser();
    if (yields)
        inputPauseTimer_.start(inputPauseMs);
    else if (hasWork && (running_ || wantsOneRun_))
        request.maxRuns = running_ ? maxRunsPerBurst : 1;
    request.timesCapturedSample = request.maxRuns > 0 && !running_;
    addCapture(request);
    if (results_.plan && (running_ || debugger_.breaks().nonFinite != NonFiniteBreak::Off))
        request.search = debugger_.nextSearch(results_.plan->sampleCount);
    if (ceilingTriesLeft_ > 0 && !yields && results_.profile.latency.count > 0 && !request.capture &&
        !request.search && (!running_ || sinceCompiled_.hasExpired(ceilingsDelayMs)))
        return TurnRequest{.settings = settings_, .measuresCeilings = true};
    return request.maxRuns > 0 || request.capture || request.search ? std::optional(request) : std::nullopt;
}

CaptureRequest LiveRun::nextFetch() const {
    CaptureRequest fetch{.sample =
                             results_.capture ? results_.capture->request.sample : wantedCapture_.sample,
                         .stepping = wantedCapture_.stepping};
    for (const Subject& subject : fetches_.front().subjects)
        fetch.watches.push_back({0, subject});
    return fetch;
}

bool LiveRun::addToTrainingTurn(TurnRequest& request) {
    if (!followsTraining_ || !request.training)
        return false;
    request.training->wantsPlan = !std::exchange(workerHasGraph_, true);
    if (askedCapture_ != wantedCapture_)
        request.capture = wantedCapture_;
    // New weights give new tensors, so it asks again in the next turn, and once more after the last.
    askedCapture_ = request.training->learns ? std::nullopt : std::optional(wantedCapture_);
    if (!fetches_.empty())
        request.fetch = nextFetch();
    request.measuresCeilings = ceilingTriesLeft_ > 0 && results_.profile.latency.count > 0;
    disturbed_ = suspensions_ > 0;
    sinceTurnBegan_.start();
    return request.training->wantsPlan || request.capture || request.fetch || request.measuresCeilings;
}

void LiveRun::acceptTrainingTurn(TurnReply reply) {
    reply.error.clear(); // The training panel shows it.
    if (followsTraining_)
        accept(reply);
}

void LiveRun::addCapture(TurnRequest& request) {
    if (running_ && results_.plan && sinceSampleChanged_.hasExpired(sampleIntervalMs)) {
        stepSample(1);
        // With one sample, only the statistics that training gathers can change a tensor.
        if (settings_.run.phase == Phase::Training)
            askedCapture_.reset();
    }
    if (askedCapture_ != wantedCapture_ || request.timesCapturedSample ||
        (!workerHasGraph_ && request.maxRuns > 0))
        request.capture = askedCapture_ = wantedCapture_;
}

void LiveRun::accept(const TurnReply& reply) {
    overdueTimer_.stop();
    patienceTimer_.stop();
    if (!workerHasGraph_) {
        schedule();
        return;
    }
    deathsInARow_ = 0;
    if (!reply.error.empty()) {
        results_ = {.error = reply.error, .blamed = reply.blamed};
        wantsOneRun_ = false;
        wantedCapture_.sample = reply.failedSample;
        askedCapture_.reset();
        emit captured();
    }
    if (reply.plan) {
        if (!results_.plan)
            sinceCompiled_.restart();
        results_.plan = reply.plan;
        steps_ = std::make_shared<const std::vector<StepInfo>>(reply.plan->steps);
    }
    if (reply.ceilings) {
        ceilingTriesLeft_ = disturbed_ ? ceilingTriesLeft_ - 1 : 0;
        if (ceilingTriesLeft_ <= 0)
            ceilings_ = reply.ceilings;
    }
    // The breaks may have changed meanwhile.
    if (askedSearch_ && results_.plan && askedSearch_ == debugger_.nextSearch(results_.plan->sampleCount)) {
        debugger_.recordSearch(reply.searchedSamples, reply.hit);
        if (reply.hit) {
            running_ = false;
            wantedCapture_.sample = reply.hit->sample;
            followDebugger();
        }
    }
    record(reply.samples);
    if (reply.capture)
        acceptCapture(*reply.capture);

    const bool isNews = reply.plan || reply.capture || !reply.error.empty() || !running_;
    if (document_.isLarge() && yieldsToUser()) {
        owesPublishing_ = true;
        schedule();
    } else if (isNews || sincePublished_.elapsed() + sinceTurnBegan_.elapsed() >= publishIntervalMs) {
        publish();
        schedule(paintingPauseMs);
    } else {
        schedule();
    }
    if (!reply.fetched.empty() && !fetches_.empty()) {
        const Fetched done = std::move(fetches_.front().done);
        fetches_.pop_front();
        done(reply.fetched);
    }
}

void LiveRun::acceptCapture(const Capture& capture) {
    results_.setCapture(capture, document_.graph(), document_.analysis());
    emit captured();
    if (!capture.halt || capture.request.stepping != wantedCapture_.stepping)
        return;
    debugger_.settleAt(*capture.halt);
    followDebugger();
    if (askedCapture_)
        askedCapture_->stepping = wantedCapture_.stepping;
    const std::pair place(capture.request.sample, capture.halt->place);
    if (std::exchange(announcedHalt_, place) != place && !capture.halt->nodes.empty())
        emit halted(debugger_.hit() ? debugger_.hit()->node : capture.halt->nodes.back());
}

void LiveRun::record(const Samples& samples) {
    if (samples.size() == 0)
        return;
    if (disturbed_) {
        results_.disturbedRuns += samples.size();
        return;
    }
    wantsOneRun_ = false;
    recorder_.add(samples);
    history_.add(samples);
}

void LiveRun::publish() {

    if (results_.plan && !showsRecording()) {
        results_.setProfile(recorder_.profile(results_.plan->steps), document_.graph(), ceilings_);
        history_.closeMoment(steps_);
    }
    sincePublished_.restart();
    emit updated();
}

void LiveRun::recover(const QString& cause) {
    patienceTimer_.stop();
    const int deaths = deathsInARow_ + 1;
    restart();
    deathsInARow_ = deaths;
    if (place().isRemote()) {
        results_.error = std::format(
            "The run on {} stopped: {}\nNothing was lost. Start the live run to connect again, or choose "
            "Run → Machine → This machine.",
            place().host.toStdString(), cause.toStdString());
        return publish();
    }
    if (deaths < maxDeathsInARow) {
        emit workerRestarted(
            QString("The worker process stopped (%1). Another has been started, and nothing was lost.")
                .arg(cause));
        return;
    }
    results_.error = std::format(
        "The worker process stopped {} times in a row ({}). Edit the model or run it again to retry.", deaths,
        cause.toStdString());
    publish();
}

/// The turn is for an older graph, or the user has paused.
void LiveRun::abandonTurn() {
    const bool isWanted = workerHasGraph_ && (running_ || wantsOneRun_);
    // Connecting anew would send all the weights again, so an edit waits for another machine.
    if (!worker_.isBusy() || isWanted || (place().isRemote() && running_))
        return;
    worker_.kill();
    const bool wasPaused = workerHasGraph_;
    // A new worker numbers its steps afresh.
    dropResults();
    // Were it left to run again for the next click, an endless Loop would hang again.
    if (wasPaused && !document_.graph().nodesOf("Loop").empty())
        results_.error = "A run was stopped before it ended. If a Loop is endless, give it a trip limit or "
                         "mend its condition.";
    schedule();
}

} // namespace ty::ui
