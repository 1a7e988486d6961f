// LiveRun's interface to views and controls. live_slices.cpp has its communication with the worker.

#include "widgets/run/live_run.h"

#include "engine/core/os/process_limits.h"
#include "engine/core/text.h"
#include "widgets/run/recorded_tensors.h"

#include <algorithm>
#include <utility>

namespace ty::ui {
namespace {

bool takesAllOf(const Graph& graph, const NamedInputs& inputs) {
    return std::ranges::count_if(graph.nodesOf(own::input), [&](const Node* input) {
               return inputs.contains(interfaceName(*input));
           }) == std::ssize(inputs);
}

constexpr int abandonAfterMs = 1'000;
constexpr int overdueMs = 2'000;

/// How many times to try measuring the roofline ceilings when user input disturbs the measurement.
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
    if (from.data != to.data || from.dataReloads != to.dataReloads)
        return to.data.path.empty() ? "no data" : "data " + to.data.path.filename().string();
    if (from.givenInputs != to.givenInputs)
        return to.givenInputs.empty() ? "own samples" : "one token";
    if (from.chosenSamples != to.chosenSamples)
        return to.chosenSamples.empty() ? "all samples" : "chosen samples";
    if (from.timesBackward != to.timesBackward)
        return to.timesBackward ? "forward + backward" : "forward only";
    for (const auto& [name, size] : to.dims) {
        if (!from.dims.contains(name) || from.dims.at(name) != size)
            return std::format("{} = {}", name, size);
    }
    return "run settings";
}

} // namespace

LiveRun::LiveRun(const Document& document, ResultStore& store, const QString& workerProgram)
    : document_(document),
      store_(store),
      worker_(workerProgram),
      pins_(document),
      ceilingTriesLeft_(ceilingTries) {
    sliceTimer_.setSingleShot(true);
    abandonTimer_.setSingleShot(true);
    abandonTimer_.setInterval(abandonAfterMs);
    overdueTimer_.setSingleShot(true);
    overdueTimer_.setInterval(overdueMs);
    inputPauseTimer_.setSingleShot(true);
    connect(&inputPauseTimer_, &QTimer::timeout, this, &LiveRun::runSlice);
    connect(&overdueTimer_, &QTimer::timeout, &store, &ResultStore::updated);
    connect(&sliceTimer_, &QTimer::timeout, this, &LiveRun::runSlice);
    connect(&abandonTimer_, &QTimer::timeout, this, &LiveRun::abandonSlice);
    connect(&worker_, &WorkerClient::replied, this, [this](const Reply& reply) {
        const auto* slice = std::get_if<LiveReply>(&reply);
        slice ? accept(*slice) : recover("it gave a reply of another kind");
    });
    connect(&requests_, &TensorRequests::changed, this, [this] { schedule(); });
    connect(&worker_, &WorkerClient::died, this, &LiveRun::recover);
    connect(&document, &Document::changed, this, &LiveRun::followDocument);

    connect(&document, &Document::dataChanged, this, [this] { setUsesData(true); });
    connect(&document, &Document::samplesGiven, this, &LiveRun::followGivenSamples);
    connect(&samples_, &SampleList::wanted, this, [this] { schedule(); });
    sincePublished_.start();
    sinceSampleChanged_.start();
    sinceCompiled_.start();
}

LiveRun::~LiveRun() = default;

void LiveRun::followDocument(Change change) {
    if (change == Change::Moved)
        return;
    const DataReference dataBefore = settings_.data;
    if (change == Change::Replaced) {
        store_.clearHistory();
        sample_ = 0;
        requests_.wantThumbnails({});
        settings_.dims.clear();
        usesData_ = isPlaying_ = true;
        settings_.data = wantedData();
        settings_.chosenSamples.clear();
        samples_.forgetData();
        debugger_.endStepping();
        debugger_.setBreakpoints({{}, debugger_.breakpoints().nonFinite});
    }
    if (change == Change::Replaced || !takesAllOf(document_.graph(), settings_.givenInputs))
        settings_.givenInputs.clear();
    debugger_.forgetNodesOutside(document_.graph());
    store_.markEdit(document_.latestChange().toStdString());
    restart();
    if (settings_.data != dataBefore)
        emit settingsChanged();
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
    store_.markEdit(follows ? "training" : "end of training");
    restart();
    emit settingsChanged();
}

void LiveRun::setRunning(bool running) {
    if (followsTraining_)
        return;
    running_ = running;
    if (running) {
        if (!store_.live().error.empty() || showsRecording())
            restart();
        debugger_.resume(sample_);
    } else if (worker_.isBusy()) {
        abandonTimer_.start();
    }
    schedule();
    publish();
}

void LiveRun::runOnce() {
    wantsOneRun_ = true;
    if (!store_.live().error.empty() || showsRecording())
        restart();
    endStepping();
}

void LiveRun::stop() {
    wantsOneRun_ = false;
    endStepping();
    if (isOverdue())
        abandonSlice();
}

void LiveRun::setSuspended(bool suspended) {
    suspensions_ += suspended ? 1 : -1;
    input_.setDisturbed(true);
    schedule();
    emit store_.updated();
}

void LiveRun::stepSample(int distance) {
    if (showsRecording())
        return;
    const std::int64_t count = store_.live().plan ? store_.live().plan->sampleCount : 1;
    const std::vector<std::int64_t>& order = samples_.order();
    const auto next = [&] {
        if (samples_.count() != count || order.empty())
            return ((sample_ + distance) % count + count) % count;
        const std::int64_t size = std::ssize(order);
        const std::int64_t place = std::ranges::find(order, sample_) - order.begin();
        return order[place == size ? 0 : ((place + distance) % size + size) % size];
    };
    for (std::int64_t tried = 0; tried == 0 || (tried < count && !store_.isInSizeRange(sample_)); ++tried)
        sample_ = next();
    debugger_.forgetHit();
    sinceSampleChanged_.restart();
    schedule();
}

void LiveRun::setSettings(const LiveSettings& settings) {
    const LiveSettings before = std::exchange(settings_, settings);
    if (before == settings)
        return;
    if (before.run.threads != settings.run.threads)
        forgetCeilings();
    store_.markEdit(describeChange(before, settings));
    restart();
    emit settingsChanged();
}

void LiveRun::showSample(std::int64_t sample) {
    sample_ = sample;
    debugger_.forgetHit();
    setPlaying(false);
}

void LiveRun::setPlaying(bool isPlaying) {
    isPlaying_ = isPlaying;
    if (isPlaying && !running_)
        setRunning(true);
    schedule();
    emit samples_.changed();
}

/// A document opens without its data, if that is gone. Only another machine knows what it has.
DataReference LiveRun::wantedData() const {
    const DataReference& data = document_.model().data;
    std::error_code ignored;
    const bool isThere =
        location().isRemote() || std::filesystem::exists(resolvedDataPath(data.path), ignored);
    return usesData_ && isThere ? data : DataReference();
}

void LiveRun::followData(const std::vector<std::int64_t>& chosen) {
    LiveSettings settings = settings_;
    settings.data = wantedData();
    settings.chosenSamples = chosen;
    settings.givenInputs.clear();
    if (settings == settings_)
        return;
    if (settings.data != settings_.data)
        samples_.forgetData();
    samples_.setFilter({});
    // The samples have sizes of their own, which an earlier choice might contradict. The batch is still the
    // user's.
    for (const OpenDim& dim : openDimsOf(document_.graph())) {
        if (!settings.data.path.empty() && (dim.axis > 0 || !chosen.empty()))
            settings.dims.erase(dim.name);
    }
    sample_ = 0;
    isPlaying_ = true;
    debugger_.endStepping();
    setSettings(settings);
    if (!settings.data.path.empty())
        setRunning(true);
}

void LiveRun::setUsesData(bool usesData) {
    usesData_ = usesData;
    followData({});
}

void LiveRun::reloadData() {
    LiveSettings settings = settings_;
    ++settings.dataReloads;
    setSettings(settings);
    setUsesData(true);
}

void LiveRun::runSamples(const QString& title, const std::vector<std::int64_t>& samples, std::int64_t shown) {
    if (followsTraining_ || samples.empty())
        return;
    usesData_ = true;
    chosenTitle_ = title;
    followData(samples);
    showSample(shown);
}

/// Clears the sizes that the samples determine, since an earlier choice might not fit them.
void LiveRun::followGivenSamples() {
    LiveSettings settings = settings_;
    for (const Node* input : document_.graph().nodesOf(own::input)) {
        const auto* shape = attributeOf<Shape>(*input, "shape");
        for (std::size_t axis = 0; shape && axis < shape->size(); ++axis) {
            if (sampledSize(*input, axis))
                settings.dims.erase(nameOfDim(*input, axis));
        }
    }
    setSettings(settings);
    setUsesData(false);
}

void LiveRun::moveTo(const WorkerLocation& location) {
    const WorkerLocation before = worker_.location();
    if (location == before && store_.live().error.empty())
        return;
    worker_.moveTo(location);
    if (location.host != before.host) {
        forgetCeilings();
        store_.markEdit(location.isRemote() ? location.host : "this machine");
    } else {
        store_.markEdit(location.instructionSet.empty() ? "widest instruction set" : location.instructionSet);
    }
    restart();
    emit settingsChanged();
}

void LiveRun::forgetCeilings() {
    store_.setCeilings(std::nullopt);
    ceilingTriesLeft_ = ceilingTries;
}

void LiveRun::measureCeilings() {
    ceilingTriesLeft_ = ceilingTries;
    schedule();
    publish();
}

void LiveRun::setBreakpoints(Breakpoints breakpoints) {
    debugger_.setBreakpoints(std::move(breakpoints));
    debugger_.restartSearch(sample_);
    schedule();
    publish();
}

const Pause* LiveRun::wantedPause() const {
    const Pause* pause = store_.live().pause();
    return pause && StepRequest{pause->position} == debugger_.stepping() ? pause : nullptr;
}

void LiveRun::step(StepUnit unit) {
    if (followsTraining_)
        return;
    if (showsRecording())
        restart();
    // After an error there is no timed plan, but the nodes before it can be stepped through.
    debugger_.step(store_.live().error.empty() ? unit : StepUnit::Node, wantedPause());
    setRunning(false);
}

void LiveRun::stepBack() {
    debugger_.stepBack(wantedPause());
    schedule();
}

void LiveRun::endStepping() {
    debugger_.endStepping();
    setRunning(false);
}

CaptureRequest LiveRun::wantedCapture() const {
    return {sample_, requests_.watches(), requests_.thumbnails(), debugger_.stepping()};
}

std::optional<Recording> LiveRun::recording() const {
    if (!store_.live().plan || store_.live().wholeProfile().timedLatency.count == 0)
        return std::nullopt;
    Recording recording{document_.model(),   settings_,
                        *store_.live().plan, store_.live().wholeProfile(),
                        store_.ceilings(),   store_.history().moments()};
    if (const std::optional<Capture>& capture = store_.live().capture) {
        recording.sample = capture->request.sample;
        recording.path = capture->path;
        recording.outputs = capture->outputs;
        recording.sampleFacts = capture->sampleFacts;
    }
    // During training the tensors come from newer weights than the recorded ones, so pins are left out.
    for (const TensorRef& tensorRef : followsTraining_ ? std::vector<TensorRef>() : pins_.all())
        recording.pins.push_back({tensorRef});
    return recording;
}

void LiveRun::showRecording(const Recording& recording) {
    running_ = wantsOneRun_ = false;
    settings_ = recording.settings;
    // The user may go on to run the model here, and this machine may have fewer cores than the recording's.
    if (settings_.run.threads >= availableCores())
        settings_.run.threads = 0;
    restart();
    recorded_ = std::make_unique<RecordedTensors>(recording);
    connect(recorded_.get(), &RecordedTensors::seen, &store_, &ResultStore::setWatchResults);
    recordingTitle_ = recording.title.empty()
                          ? "Recording from " + recording.plan.conditions.describeMachine()
                          : recording.title;
    sample_ = recording.sample;
    store_.adopt(recording);
    for (const RecordedTensor& pin : recording.pins)
        pins_.setPinned(pin.tensorRef, true);
    emit settingsChanged();
}

/// Drops the recording's times and ceilings, which are old and may be from another machine.
void LiveRun::leaveRecording() {
    recorded_.reset();
    store_.clearHistory();
    forgetCeilings();
}

void LiveRun::dropResults() {
    if (showsRecording())
        leaveRecording();
    workerHasGraph_ = false;
    requests_.abandonFetches();
    store_.clearLive(settings_);
    samples_.forgetResults();
}

void LiveRun::restart() {
    dropResults();
    askedCapture_.reset();
    consecutiveCrashes_ = 0;
    debugger_.forgetHit();
    debugger_.restartSearch(sample_);
    worker_.interrupt();
    if (worker_.isBusy() && !abandonTimer_.isActive())
        abandonTimer_.start();
    schedule();
}

} // namespace ty::ui
