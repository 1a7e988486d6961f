#include "widgets/run/result_store.h"

#include "engine/ops/builtin.h"
#include "engine/report/recording.h"

namespace ty::ui {
namespace {

/// Percentiles cover this many of the latest runs.
constexpr std::size_t liveWindow = 2'048;

} // namespace

ResultStore::ResultStore(const Document& document) : document_(document), recorder_(liveWindow) {
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change != Change::Moved) {
            anatomy_.reset();
            roles_.reset();
        }
    });
}

const Anatomy& ResultStore::anatomy() const {
    return anatomy_ ? *anatomy_
                    : anatomy_.emplace(transformerAnatomyOf(document_.graph(), builtinOperators()));
}

const NodeRoles& ResultStore::roles() const { return roles_ ? *roles_ : roles_.emplace(anatomy().roles()); }

bool ResultStore::runsOnlyInPart() const {
    return live_.plan &&
           std::ranges::count(live_.plan->diagnostics, Severity::Error, &Diagnostic::severity) > 0;
}

DimSizes ResultStore::presentDims() const {
    DimSizes dims = sampleDims_;
    dims.insert(settings_.dims.begin(), settings_.dims.end());
    return dims;
}

void ResultStore::forgetSizes() {
    isSizedStale_ = true;
    symbols_.reset();
}

const SizedModel& ResultStore::sized() const {
    if (std::exchange(isSizedStale_, false))
        sized_.follow(document_.graph(), presentDims());
    return sized_;
}

SymbolValues& ResultStore::symbols() const {
    if (symbols_)
        return *symbols_;
    DimSizes dims = presentDims();
    for (const OpenDim& dim : openDimsOf(document_.graph()))
        dims.emplace(dim.name, dim.size);
    SymbolValues& symbols = symbols_.emplace();
    for (const auto& [name, size] : dims)
        symbols.set(Dim::named(name), size);
    return symbols;
}

const ValueFacts* ResultStore::factsOf(Value value) const {
    const Analysis& analysis = document_.analysis();
    return (analysis.of(value.node).state == NodeState::Deferred ? sized().analysis() : analysis)
        .factsOf(value);
}

std::optional<Shape> ResultStore::presentShapeOf(Value value) const {
    const ValueFacts* open = factsOf(value);
    Shape shape = open ? open->type.shape : Shape();
    for (Dim& dim : shape)
        dim = symbols().evaluate(dim).value_or(-1);
    // A second analysis knows more than the expressions do, but takes too long on a large graph.
    if (!isConcrete(shape) && !document_.isLarge()) {
        if (const ValueFacts* facts = sized().analysis().factsOf(value))
            shape = facts->type.shape;
    }
    return !shape.empty() && isConcrete(shape) ? std::optional(shape) : std::nullopt;
}

void ResultStore::setSizeRange(const std::optional<SizeRange>& range) {
    if (std::exchange(sizeRange_, range) == range)
        return;
    restartFilter();
    updateProfile();
    emit updated();
}

void ResultStore::restartFilter() {
    filtered_.reset();
    isSetInRange_.clear();
    if (!sizeRange_ || !live_.plan)
        return;
    for (const DimSizes& dims : dimsOfEach(document_.graph(), live_.plan->sizes.sets))
        isSetInRange_.push_back(sizeRange_->contains(sizeRange_->axis.sizeIn(dims)));
    if (!canFilterBySize() || std::ranges::count(isSetInRange_, true) == 0) {
        sizeRange_.reset();
        return;
    }
    filtered_.emplace(liveWindow, live_.plan->sizes);
    addToFiltered(recentRuns_.all());
}

bool ResultStore::isInSizeRange(std::int64_t sample) const {
    if (!filtered_ || !live_.plan)
        return true;
    const std::optional<std::size_t> set = live_.plan->sizes.findSetOf(sample);
    return set && *set < isSetInRange_.size() && isSetInRange_[*set];
}

void ResultStore::addToFiltered(const Samples& samples) {
    if (filtered_)
        filtered_->add(runsOfSamples(samples, [this](std::int64_t sample) { return isInSizeRange(sample); }));
}

void ResultStore::updateProfile() {
    if (!live_.plan || !recorder_)
        return;
    Profile profile = recorder_->profile(live_.plan->steps);
    live_.unfilteredProfile.reset();
    if (filtered_)
        live_.unfilteredProfile = std::exchange(profile, filtered_->profile(live_.plan->steps));
    live_.setProfile(std::move(profile), document_.graph(), ceilings_);
}

void ResultStore::followSample(const SampleFacts& sample) {
    const DimSizes dims = dimsOfShapes(document_.graph().nodesOf(own::input), sample.shapes);
    if (std::exchange(sampleDims_, dims) == dims)
        return;
    forgetSizes();
    emit sampleResized();
}

void ResultStore::clearLive(const LiveSettings& settings) {
    live_ = {};
    recorder_.emplace(liveWindow);
    recentRuns_ = {};
    filtered_.reset();
    if (settings.data.path.empty() || settings.data != settings_.data || settings.dims != settings_.dims) {
        sampleDims_.clear();
        variedDims_.clear();
    }
    if (settings.data != settings_.data)
        sizeRange_.reset();
    settings_ = settings;
    forgetSizes();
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
    forgetSizes();
}

void ResultStore::setError(const std::string& error, std::optional<NodeId> blamed) {
    live_ = {.error = error, .blamed = blamed};
    emit captured();
}

void ResultStore::setPlan(const PlanFacts& plan) {
    const bool isUpdate = live_.plan.has_value();
    live_.plan = plan;
    steps_ = std::make_shared<const std::vector<StepInfo>>(plan.steps);
    if (isUpdate)
        return;
    if (!plan.sizes.sets.empty())
        recorder_.emplace(liveWindow, plan.sizes);
    variedDims_ = varyingDimsOf(dimsOfEach(document_.graph(), plan.sizes.sets));
    restartFilter();
}

void ResultStore::addSamples(const Samples& samples) {
    if (recorder_)
        recorder_->add(samples);
    if (canFilterBySize()) {
        recentRuns_.add(samples);
        addToFiltered(samples);
    }
    history_.add(samples);
}

void ResultStore::setCapture(const Capture& capture) {
    live_.setCapture(capture, document_.graph(), document_.analysis());
    followSample(capture.sampleFacts);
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
    live_.setCapture({.request = {recording.sample},
                      .path = recording.path,
                      .outputs = recording.outputs,
                      .sampleFacts = recording.sampleFacts},
                     document_.graph(), document_.analysis());
    followSample(recording.sampleFacts);
}

void ResultStore::publish() {
    updateProfile();
    if (live_.plan && recorder_)
        history_.closeMoment(steps_);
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
