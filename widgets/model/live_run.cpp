// What views and controls ask of a LiveRun. live_turns.cpp has its talk with the worker.

#include "widgets/model/live_run.h"

#include "engine/core/text.h"
#include "widgets/model/recorded_tensors.h"

#include <QCoreApplication>
#include <QEvent>
#include <algorithm>
#include <utility>

namespace ty::ui {
namespace {

constexpr std::size_t liveWindow = 2'048;
constexpr int patienceMs = 1'000;
constexpr int overdueMs = 2'000;

/// A measurement that the user disturbed is made again, but not for ever.
constexpr int ceilingTries = 3;

std::string describeChange(const LiveSettings& from, const LiveSettings& to) {
    if (from.run.threads != to.run.threads)
        return formatCount(to.run.threads == 0 ? defaultThreads() : to.run.threads, "thread");
    if (from.run.backend != to.run.backend)
        return to.run.backend == BackendKind::OneDnn ? "oneDNN" : "reference back end";
    if (from.run.precision != to.run.precision)
        return std::string(nameOf(to.run.precision));
    if (from.run.phase != to.run.phase)
        return to.run.phase == Phase::Training ? "training phase" : "inference phase";
    for (const OptimisationRow& row : optimisationRows) {
        if (const bool isOn = to.run.optimisations.has(row.which);
            isOn != from.run.optimisations.has(row.which))
            return std::format("{} {}", row.name, isOn ? "on" : "off");
    }
    if (from.timesBackward != to.timesBackward)
        return to.timesBackward ? "forward + backward" : "forward only";
    for (const auto& [name, size] : to.dims) {
        if (!from.dims.contains(name) || from.dims.at(name) != size)
            return std::format("{} = {}", name, size);
    }
    return "run settings";
}

} // namespace

LiveRun::LiveRun(const Document& document, const QString& workerProgram)
    : document_(document),
      worker_(workerProgram),
      pins_(document),
      ceilingTriesLeft_(ceilingTries),
      recorder_(liveWindow) {
    turnTimer_.setSingleShot(true);
    patienceTimer_.setSingleShot(true);
    patienceTimer_.setInterval(patienceMs);
    overdueTimer_.setSingleShot(true);
    overdueTimer_.setInterval(overdueMs);
    inputPauseTimer_.setSingleShot(true);
    connect(&inputPauseTimer_, &QTimer::timeout, this, &LiveRun::takeTurn);
    connect(&overdueTimer_, &QTimer::timeout, this, &LiveRun::updated);
    connect(&turnTimer_, &QTimer::timeout, this, &LiveRun::takeTurn);
    connect(&patienceTimer_, &QTimer::timeout, this, &LiveRun::abandonTurn);
    connect(&worker_, &WorkerClient::replied, this, &LiveRun::accept);
    connect(&worker_, &WorkerClient::died, this, &LiveRun::recover);
    connect(&document, &Document::changed, this, &LiveRun::followDocument);
    QCoreApplication::instance()->installEventFilter(this);
    sinceInput_.start();
    sincePublished_.start();
    sinceSampleChanged_.start();
    sinceCompiled_.start();
}

LiveRun::~LiveRun() = default;

void LiveRun::followDocument(Change change) {
    if (change == Change::Moved)
        return;
    if (change == Change::Replaced) {
        history_ = {};
        sized_ = {};
        wantedCapture_.sample = 0;
        wantedCapture_.thumbnails.clear();
        settings_.dims.clear();
        debugger_.endStepping();
        debugger_.setBreaks({{}, debugger_.breaks().nonFinite});
    }
    debugger_.forgetNodesOutside(document_.graph());
    history_.markEdit(document_.latestChange().toStdString());
    restart();
}

bool LiveRun::runsOnlyInPart() const {
    return results_.plan &&
           std::ranges::count(results_.plan->diagnostics, Severity::Error, &Diagnostic::severity) > 0;
}

const SizedModel& LiveRun::sized() const {
    if (std::exchange(isSizedStale_, false))
        sized_.follow(document_.graph(), settings_.dims);
    return sized_;
}

const ValueFacts* LiveRun::factsOf(Value value) const {
    const Analysis& analysis = document_.analysis();
    return (analysis.of(value.node).state == NodeState::Deferred ? sized().analysis() : analysis)
        .factsOf(value);
}

void LiveRun::setFollowsTraining(bool follows) {
    if (std::exchange(followsTraining_, follows) == follows)
        return;
    if (follows) {
        ranBeforeTraining_ = running_;
        worker_.kill();
        debugger_.endStepping();
        askedSearch_.reset();
    }
    running_ = ranBeforeTraining_ && !follows;
    wantsOneRun_ = false;
    history_.markEdit(follows ? "training" : "end of training");
    restart();
    emit settingsChanged();
}

void LiveRun::setRunning(bool running) {
    if (followsTraining_)
        return;
    running_ = running;
    if (running) {
        if (!results_.error.empty() || showsRecording())
            restart();
        debugger_.resume(wantedCapture_.sample);
        followDebugger();
    } else if (worker_.isBusy()) {
        patienceTimer_.start();
    }
    schedule();
    publish();
}

void LiveRun::runOnce() {
    wantsOneRun_ = true;
    if (!results_.error.empty() || showsRecording())
        restart();
    endStepping();
}

void LiveRun::stop() {
    wantsOneRun_ = false;
    endStepping();
    if (isOverdue())
        abandonTurn();
}

void LiveRun::setSuspended(bool suspended) {
    suspensions_ += suspended ? 1 : -1;
    disturbed_ = true;
    schedule();
    emit updated();
}

void LiveRun::stepSample(int distance) {
    if (showsRecording())
        return;
    const std::int64_t count = results_.plan ? results_.plan->sampleCount : 1;
    wantedCapture_.sample = ((wantedCapture_.sample + distance) % count + count) % count;
    debugger_.forgetHit();
    sinceSampleChanged_.restart();
    schedule();
}

void LiveRun::setSettings(const LiveSettings& settings) {
    const LiveSettings before = std::exchange(settings_, settings);
    if (before == settings)
        return;
    if (before.run.threads != settings.run.threads) {
        ceilings_.reset();
        ceilingTriesLeft_ = ceilingTries;
    }
    history_.markEdit(describeChange(before, settings));
    restart();
    emit settingsChanged();
}

void LiveRun::moveTo(const WorkerPlace& place) {
    const WorkerPlace before = worker_.place();
    if (place == before && results_.error.empty())
        return;
    worker_.moveTo(place);
    if (place.host != before.host) {
        ceilings_.reset();
        ceilingTriesLeft_ = ceilingTries;
        history_.markEdit(place.isRemote() ? place.host.toStdString() : "this machine");
    } else {
        history_.markEdit(place.instructionSet.isEmpty() ? "widest instruction set"
                                                         : place.instructionSet.toStdString());
    }
    restart();
    emit settingsChanged();
}

void LiveRun::measureCeilings() {
    ceilingTriesLeft_ = ceilingTries;
    schedule();
}

void LiveRun::setBreaks(Breaks breaks) {
    debugger_.setBreaks(std::move(breaks));
    debugger_.searchAfresh(wantedCapture_.sample);
    schedule();
    publish();
}

const Halt* LiveRun::wantedHalt() const {
    const Halt* halt = results_.halt();
    return halt && StepRequest{halt->place} == debugger_.stepping() ? halt : nullptr;
}

void LiveRun::step(StepUnit unit) {
    if (followsTraining_)
        return;
    if (showsRecording())
        restart();
    // After an error there is no timed plan, but the nodes before it can be stepped through.
    debugger_.step(results_.error.empty() ? unit : StepUnit::Node, wantedHalt());
    followDebugger();
    setRunning(false);
}

void LiveRun::stepBack() {
    debugger_.stepBack(wantedHalt());
    followDebugger();
    schedule();
}

void LiveRun::endStepping() {
    debugger_.endStepping();
    followDebugger();
    setRunning(false);
}

void LiveRun::followDebugger() {
    wantedCapture_.stepping = debugger_.stepping();
    if (!wantedCapture_.stepping)
        announcedHalt_.reset();
}

void LiveRun::wantThumbnails(std::vector<NodeId> nodes) {
    wantedCapture_.thumbnails = std::move(nodes);
    schedule();
}

void LiveRun::watch(const Watch& watch) {
    std::vector<Watch>& watches = wantedCapture_.watches;
    if (const auto own = std::ranges::find(watches, watch.viewer, &Watch::viewer); own != watches.end())
        *own = watch;
    else
        watches.push_back(watch);
    schedule();
}

void LiveRun::unwatch(std::int64_t viewer) {
    std::erase_if(wantedCapture_.watches, [viewer](const Watch& watch) { return watch.viewer == viewer; });
    schedule();
}

void LiveRun::fetch(const std::vector<Subject>& subjects, Fetched done) {
    fetches_.push_back({subjects, std::move(done)});
    schedule();
}

bool LiveRun::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->isInputEvent() || event->type() == QEvent::Resize)
        disturbed_ = true;
    if (event->isInputEvent())
        sinceInput_.restart();
    return false;
}

std::optional<Recording> LiveRun::recording() const {
    if (!results_.plan || results_.profile.timedLatency.count == 0)
        return std::nullopt;
    Recording recording{document_.model(), settings_, *results_.plan,
                        results_.profile,  ceilings_, history_.moments()};
    if (const std::optional<Capture>& capture = results_.capture) {
        recording.sample = capture->request.sample;
        recording.path = capture->path;
        recording.outputs = capture->outputs;
    }
    // The document's weights, which are recorded, are not yet those that the tensors come from.
    for (const Subject& subject : followsTraining_ ? std::vector<Subject>() : pins_.all())
        recording.pins.push_back({subject});
    return recording;
}

void LiveRun::showRecording(const Recording& recording) {
    running_ = wantsOneRun_ = false;
    settings_ = recording.settings;
    // Should the user go on to run it here, this machine may have fewer cores.
    if (settings_.run.threads >= availableCores())
        settings_.run.threads = 0;
    restart();
    recorded_ = std::make_unique<RecordedTensors>(recording);
    connect(recorded_.get(), &RecordedTensors::seen, this, [this](const std::vector<Sight>& sights) {
        if (results_.capture)
            results_.capture->sights = sights;
        emit captured();
    });
    ceilings_ = recording.ceilings;
    history_ = LatencyHistory(recording.history);
    wantedCapture_.sample = recording.sample;
    results_.plan = recording.plan;
    results_.setProfile(recording.profile, document_.graph(), ceilings_);
    results_.setCapture({{recording.sample}, recording.path, recording.outputs}, document_.graph(),
                        document_.analysis());
    for (const RecordedTensor& pin : recording.pins)
        pins_.setPinned(pin.subject, true);
    emit settingsChanged();
}

/// Its times and ceilings are another day's, and perhaps another machine's.
void LiveRun::leaveRecording() {
    recorded_.reset();
    history_ = {};
    ceilings_.reset();
    ceilingTriesLeft_ = ceilingTries;
}

void LiveRun::dropResults() {
    if (showsRecording())
        leaveRecording();
    isSizedStale_ = true;
    results_ = {};
    recorder_ = Recorder(liveWindow);
    workerHasGraph_ = false;
    // Views hear of an edit from the document first, and only then that its results are gone.
    QMetaObject::invokeMethod(
        this,
        [this, unanswered = std::exchange(fetches_, {})] {
            for (const Fetch& fetch : unanswered)
                fetch.done(std::vector<std::optional<Tensor>>(fetch.subjects.size()));
            emit captured();
            emit updated();
        },
        Qt::QueuedConnection);
}

void LiveRun::restart() {
    dropResults();
    askedCapture_.reset();
    deathsInARow_ = 0;
    debugger_.forgetHit();
    debugger_.searchAfresh(wantedCapture_.sample);
    followDebugger();
    worker_.hurry();
    if (worker_.isBusy() && !patienceTimer_.isActive())
        patienceTimer_.start();
    schedule();
}

} // namespace ty::ui
