#include "widgets/run/result_store.h"

#include "engine/report/recording.h"

namespace ty::ui {
namespace {

/// Percentiles cover this many of the latest runs.
constexpr std::size_t liveWindow = 2'048;

} // namespace

ResultStore::ResultStore(const Document& document) : document_(document), recorder_(liveWindow) {}

bool ResultStore::runsOnlyInPart() const {
    return live_.plan &&
           std::ranges::count(live_.plan->diagnostics, Severity::Error, &Diagnostic::severity) > 0;
}

const SizedModel& ResultStore::sized() const {
    if (std::exchange(isSizedStale_, false))
        sized_.follow(document_.graph(), dims_);
    return sized_;
}

const ValueFacts* ResultStore::factsOf(Value value) const {
    const Analysis& analysis = document_.analysis();
    return (analysis.of(value.node).state == NodeState::Deferred ? sized().analysis() : analysis)
        .factsOf(value);
}

void ResultStore::clearLive(const DimSizes& dims) {
    live_ = {};
    recorder_.emplace(liveWindow);
    dims_ = dims;
    isSizedStale_ = true;
    QMetaObject::invokeMethod(
        this,
        [this] {
            emit captured();
            emit updated();
        },
        Qt::QueuedConnection);
}

void ResultStore::clearHistory() {
    history_ = {};
    sized_ = {};
    isSizedStale_ = true;
}

void ResultStore::setError(const std::string& error, std::optional<NodeId> blamed) {
    live_ = {.error = error, .blamed = blamed};
    emit captured();
}

void ResultStore::setPlan(const PlanFacts& plan) {
    live_.plan = plan;
    steps_ = std::make_shared<const std::vector<StepInfo>>(plan.steps);
}

void ResultStore::addSamples(const Samples& samples) {
    if (recorder_)
        recorder_->add(samples);
    history_.add(samples);
}

void ResultStore::setCapture(const Capture& capture) {
    live_.setCapture(capture, document_.graph(), document_.analysis());
    emit captured();
}

void ResultStore::setWatchResults(const std::vector<WatchResult>& watchResults) {
    if (live_.capture)
        live_.capture->watchResults = watchResults;
    emit captured();
}

void ResultStore::adopt(const Recording& recording) {
    recorder_.reset();
    ceilings_ = recording.ceilings;
    history_ = LatencyHistory(recording.history);
    live_.plan = recording.plan;
    live_.setProfile(recording.profile, document_.graph(), ceilings_);
    live_.setCapture({{recording.sample}, recording.path, recording.outputs}, document_.graph(),
                     document_.analysis());
}

void ResultStore::publish() {
    if (live_.plan && recorder_) {
        live_.setProfile(recorder_->profile(live_.plan->steps), document_.graph(), ceilings_);
        history_.closeMoment(steps_);
    }
    emit updated();
}

void ResultStore::updateTraining(const std::function<void(TrainingResults&)>& change) {
    change(training_);
    emit trainingUpdated();
}

void ResultStore::setComparison(std::optional<Comparison> comparison) {
    studies_.comparison = std::move(comparison);
    emit comparisonChanged();
}

void ResultStore::setSweep(Sweep sweep) {
    studies_.sweep = std::move(sweep);
    emit sweepChanged();
}

void ResultStore::setQuantisation(std::optional<QuantiseResult> quantisation) {
    studies_.quantisation = std::move(quantisation);
    emit quantisationChanged();
}

void ResultStore::setOverlay(const QObject* owner, NodeOverlay overlay) {
    overlayOwner_ = owner;
    if (overlay == overlay_)
        return;
    overlay_ = std::move(overlay);
    emit overlayChanged();
}

void ResultStore::withdrawOverlay(const QObject* owner) {
    if (owner == overlayOwner_)
        setOverlay(nullptr, {});
}

} // namespace ty::ui
