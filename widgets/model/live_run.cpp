#include "widgets/model/live_run.h"

#include "engine/ops/builtin.h"

#include <QCoreApplication>
#include <QEvent>
#include <algorithm>
#include <utility>

namespace ty::ui {
namespace {

constexpr std::int64_t burstNs = 50'000'000;
constexpr std::int64_t maxRunsPerBurst = 5'000;
constexpr std::size_t liveWindow = 2'048;
constexpr std::size_t historyLength = 150;
constexpr int publishIntervalMs = 200;
constexpr int sampleIntervalMs = 900;
constexpr int patienceMs = 1'000;
constexpr int overdueMs = 2'000;
constexpr int maxDeathsInARow = 3;

/// Lets the window finish painting before the next runs are timed.
constexpr int paintingPauseMs = 15;

} // namespace

LiveRun::LiveRun(const Document& document, const QString& workerProgram)
    : document_(document), worker_(workerProgram), recorder_(liveWindow) {
    turnTimer_.setSingleShot(true);
    patienceTimer_.setSingleShot(true);
    patienceTimer_.setInterval(patienceMs);
    overdueTimer_.setSingleShot(true);
    overdueTimer_.setInterval(overdueMs);
    connect(&overdueTimer_, &QTimer::timeout, this, &LiveRun::updated);
    connect(&turnTimer_, &QTimer::timeout, this, &LiveRun::takeTurn);
    connect(&patienceTimer_, &QTimer::timeout, this, &LiveRun::abandonTurn);
    connect(&worker_, &WorkerClient::replied, this, &LiveRun::accept);
    connect(&worker_, &WorkerClient::died, this, &LiveRun::recover);
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change == Change::Replaced) {
            historyNs_.clear();
            wantedCapture_ = {};
            settings_.dims.clear();
        }
        if (change != Change::Moved)
            restart();
    });
    QCoreApplication::instance()->installEventFilter(this);
    sincePublished_.start();
    sinceSampleChanged_.start();
}

bool LiveRun::runsOnlyInPart() const {
    return results_.plan &&
           std::ranges::count(results_.plan->diagnostics, Severity::Error, &Diagnostic::severity) > 0;
}

void LiveRun::setRunning(bool running) {
    running_ = running;
    if (running && !results_.error.empty())
        restart();
    if (!running && worker_.isBusy())
        patienceTimer_.start();
    schedule();
    publish();
}

void LiveRun::runOnce() {
    wantsOneRun_ = true;
    if (!results_.error.empty())
        restart();
    setRunning(false);
}

void LiveRun::stop() {
    wantsOneRun_ = false;
    setRunning(false);
    if (isOverdue())
        abandonTurn();
}

void LiveRun::setSuspended(bool suspended) {
    suspended_ = suspended;
    disturbed_ = true;
    schedule();
}

void LiveRun::fetch(const CaptureRequest& request) {
    wantedFetch_ = request;
    schedule();
}

void LiveRun::stepSample(int distance) {
    const std::int64_t count = results_.plan ? results_.plan->sampleCount : 1;
    wantedCapture_.sample = ((wantedCapture_.sample + distance) % count + count) % count;
    sinceSampleChanged_.restart();
    schedule();
}

const LiveRun::Sized& LiveRun::sized() const {
    if (!sized_) {
        Graph graph = document_.graph();
        for (const auto& [name, size] : settings_.dims)
            setOpenDim(graph, name, size);
        closeOpenDims(graph, 1);
        sized_ = {graph, analyze(graph, builtinOperators())};
    }
    return *sized_;
}

const ValueFacts* LiveRun::factsOf(Value value) const {
    const Analysis& analysis = document_.analysis();
    return (analysis.of(value.node).state == NodeState::Deferred ? sized().analysis : analysis)
        .factsOf(value);
}

void LiveRun::setSettings(const LiveSettings& settings) {
    if (std::exchange(settings_, settings) == settings)
        return;
    restart();
    emit settingsChanged();
}

void LiveRun::watch(const Source& watched, const DigestWindow& window,
                    const std::optional<Objective>& gradientOf) {
    wantedCapture_.gradientOf = gradientOf;
    wantedCapture_.watched = watched;
    wantedCapture_.window = window;
    schedule();
}

bool LiveRun::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->isInputEvent() || event->type() == QEvent::Resize)
        disturbed_ = true;
    return false;
}

void LiveRun::dropResults() {
    sized_.reset();
    results_ = {};
    recorder_ = Recorder(liveWindow);
    recentLatenciesNs_.clear();
    workerHasGraph_ = false;
    if (std::exchange(wantedFetch_, std::nullopt))
        emit fetched(std::nullopt);
    // Views hear of an edit from the document first, and only then that its results are gone.
    QMetaObject::invokeMethod(this, &LiveRun::updated, Qt::QueuedConnection);
}

void LiveRun::restart() {
    dropResults();
    askedCapture_.reset();
    deathsInARow_ = 0;
    if (worker_.isBusy() && !patienceTimer_.isActive())
        patienceTimer_.start();
    schedule();
}

void LiveRun::schedule(int delayMs) {
    if (!turnTimer_.isActive() || delayMs > 0)
        turnTimer_.start(delayMs);
}

void LiveRun::takeTurn() {
    if (worker_.isBusy() || suspended_)
        return;
    turnFetches_ = wantedFetch_ && workerHasGraph_;
    if (turnFetches_) {
        overdueTimer_.start();
        worker_.send({.settings = settings_, .fetch = wantedFetch_});
        return;
    }
    if (!results_.error.empty()) {
        // A node's own error leaves the values before it to be looked at.
        if (results_.blamed && std::exchange(askedCapture_, wantedCapture_) != wantedCapture_) {
            overdueTimer_.start();
            worker_.send({.settings = settings_, .capture = wantedCapture_});
        }
        return;
    }
    if (running_ && sinceSampleChanged_.hasExpired(sampleIntervalMs) && results_.plan)
        stepSample(1);
    const bool hasWork = !results_.plan || !results_.plan->steps.empty();
    TurnRequest request{.settings = settings_, .budgetNs = burstNs};
    if (hasWork && (running_ || wantsOneRun_))
        request.maxRuns = running_ ? maxRunsPerBurst : 1;
    request.timesCapturedSample = request.maxRuns > 0 && !running_;
    if (askedCapture_ != wantedCapture_ || request.timesCapturedSample ||
        (!workerHasGraph_ && request.maxRuns > 0))
        request.capture = askedCapture_ = wantedCapture_;
    if (request.maxRuns == 0 && !request.capture)
        return;
    if (!std::exchange(workerHasGraph_, true))
        request.graph = document_.graph();
    disturbed_ = false;
    overdueTimer_.start();
    worker_.send(request);
}

void LiveRun::accept(const TurnReply& reply) {
    overdueTimer_.stop();
    patienceTimer_.stop();
    if (!workerHasGraph_) {
        schedule();
        return;
    }
    deathsInARow_ = 0;
    if (turnFetches_) {
        wantedFetch_.reset();
        emit fetched(reply.fetched);
    }
    if (!reply.error.empty()) {
        results_ = {.error = reply.error, .blamed = reply.blamed};
        wantsOneRun_ = false;
        wantedCapture_.sample = reply.failedSample;
        askedCapture_.reset();
    }
    if (reply.plan)
        results_.plan = reply.plan;
    if (reply.capture)
        results_.setCapture(*reply.capture, document_.graph(), document_.analysis());
    record(reply.samples);

    const bool isNews = reply.plan || reply.capture || !reply.error.empty() || !running_;
    if (isNews || sincePublished_.hasExpired(publishIntervalMs)) {
        publish();
        schedule(paintingPauseMs);
    } else {
        schedule();
    }
}

void LiveRun::record(const Samples& samples) {
    if (samples.latenciesNs.empty())
        return;
    if (disturbed_) {
        results_.disturbedRuns += std::ssize(samples.latenciesNs);
        return;
    }
    wantsOneRun_ = false;
    recorder_.add(samples);
    recentLatenciesNs_.insert(recentLatenciesNs_.end(), samples.latenciesNs.begin(),
                              samples.latenciesNs.end());
}

void LiveRun::publish() {
    if (results_.plan)
        results_.setProfile(recorder_.profile(results_.plan->steps), document_.graph());
    if (!recentLatenciesNs_.empty()) {
        const auto middle = recentLatenciesNs_.begin() + std::ssize(recentLatenciesNs_) / 2;
        std::ranges::nth_element(recentLatenciesNs_, middle);
        historyNs_.push_back(static_cast<double>(*middle));
        if (historyNs_.size() > historyLength)
            historyNs_.erase(historyNs_.begin());
        recentLatenciesNs_.clear();
    }
    sincePublished_.restart();
    emit updated();
}

void LiveRun::recover(const QString& cause) {
    patienceTimer_.stop();
    const int deaths = deathsInARow_ + 1;
    restart();
    deathsInARow_ = deaths;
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
    if (!worker_.isBusy() || isWanted)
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
