#include "widgets/run/training_run.h"

#include "engine/experiments/run_recorder.h"
#include "engine/ir/weights.h"
#include "engine/passes/autodiff/training.h"
#include "widgets/common/plain_text.h"
#include "widgets/edits/placement.h"

#include <cmath>

namespace ty::ui {
namespace {

constexpr std::int64_t trainingSliceNs = 250'000'000;
constexpr std::size_t mostRunsKept = 5;

/// Combines the weights' gradient norms into an L2 norm for each node that reads them, and each enclosing
/// body.
std::map<NodeId, double> gradientSizesOf(const Graph& graph, const TrainingReply& news) {
    std::map<std::string, double> norms = news.gradientNorms;
    for (const std::string& name : news.weightsWithoutGradient)
        norms[name] = 0;
    std::map<NodeId, double> sizes;
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < node.inputCount(); ++port) {
            const auto norm = node.boundWeight(port) ? norms.find(*node.boundWeight(port)) : norms.end();
            for (NodeId id = node.id; norm != norms.end() && id != topLevel; id = graph.node(id).parent)
                sizes[id] = std::hypot(sizes[id], norm->second);
        }
    }
    return sizes;
}

} // namespace

TrainingRun::TrainingRun(Document& document, LiveRun& live, RunList& runs, const QString& workerProgram)
    : document_(document),
      live_(live),
      store_(live.store()),
      runs_(runs),
      workerProgram_(workerProgram),
      worker_(workerProgram) {
    connect(&worker_, &WorkerClient::died, this, &TrainingRun::giveUp);
    connect(&worker_, &WorkerClient::replied, this, [this](const Reply& reply) {
        const auto* news = std::get_if<TrainingReply>(&reply);
        const auto* failure = std::get_if<JobFailure>(&reply);
        news ? accept(*news) : giveUp(failure ? toQt(failure->message) : "it gave a reply of another kind");
    });
    connect(&live, &LiveRun::readyForTrainingSlice, this, &TrainingRun::runSlice);
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change == Change::Replaced) {
            worker_.kill();
            delete follower_;
            weights_.clear();
            finish();
            store_.updateTraining([](TrainingResults& results) { results = {}; });
        } else if (change != Change::Moved && state_ == State::Idle &&
                   !store_.training().weightsWithoutGradient.empty()) {
            store_.updateTraining([](TrainingResults& results) {
                results.weightsWithoutGradient.clear();
                results.gradientSizes.clear();
            });
        }
    });
}

void TrainingRun::giveUp(const QString& cause) {
    worker_.kill();
    if (follower_ && state_ == State::Learning) {
        const LeftJob job = follower_->job();
        delete follower_;
        weights_.clear();
        finish();
        return emit leftOnHost(job);
    }
    setError(std::format("The training process stopped ({}).{}", cause.toStdString(),
                         weights_.empty() ? "" : " The weights of the last whole epoch are kept."));
    finish();
}

void TrainingRun::setError(const std::string& error) {
    store_.updateTraining([&](TrainingResults& results) { results.error = error; });
}

/// State changes reuse the results' signal, since the same views show both.
void TrainingRun::announceState() { emit store_.trainingUpdated(); }

void TrainingRun::start(TrainingOrder order) {
    if (holdsDocument_)
        return;
    if (worker_.isBusy() || worker_.location() != live_.location())
        worker_.moveTo(live_.location());
    order.store = runs_.store().folder();
    if (order.job == TrainingAction::Train && live_.location().isRemote())
        order.hostJob = newId();
    order.settings.run = live_.settings().run;
    order.settings.run.phase = Phase::Inference; // The training job sets the phase itself.
    if (order.job == TrainingAction::Train)
        order.settings.run.precision = Precision::F32;
    order.dims = live_.settings().dims;
    order_ = std::move(order);
    fitsAdopted_ = 0;
    send();
}

void TrainingRun::resume(const RunRecord& run) {
    TrainingOrder order{.job = TrainingAction::Train,
                        .data = run.data.path,
                        .choices = run.data.choices,
                        .settings = trainingSettingsOf(run),
                        .classAxis = run.data.classAxis,
                        .resumed = run.id};
    if (live_.location().isRemote())
        order.files = filesOf(runs_.store(), {run.id});
    document_.restore("restore a run", runs_.store().modelOf(run, RunWeights::First));
    emit resumed(order.settings);
    start(std::move(order));
}

void TrainingRun::fit() {
    const DataReference& data = document_.model().data;
    start({.job = TrainingAction::Fit, .data = data.path, .choices = {data.columns}});
}

void TrainingRun::send() {
    rate_ = order_.settings.optimizer.rate;

    askedForWeights_ = false;
    wantedCards_.clear();
    state_ = State::Loading;
    setHoldsDocument(order_.job != TrainingAction::Preview && order_.job != TrainingAction::Fit);
    sent_ = document_.graph();
    store_.updateTraining([](TrainingResults& results) {
        results = {.runs = std::move(results.runs),
                   .gradientSizes = std::move(results.gradientSizes),
                   .weightsWithoutGradient = std::move(results.weightsWithoutGradient)};
    });
    worker_.send(TrainingRequest{order_, document_.model()});
}

void TrainingRun::setHoldsDocument(bool holds) {
    if (std::exchange(holdsDocument_, holds) == holds)
        return;
    live_.setFollowsTraining(holds);
    document_.setLocked(holds);
}

void TrainingRun::setPaused(bool isPaused) {
    if (state_ != State::Learning && state_ != State::Paused)
        return;
    state_ = isPaused ? State::Paused : State::Learning;
    hasToldOfPause_ = !isPaused;
    runSlice();
    announceState();
}

void TrainingRun::stop() {
    if (state_ == State::Loading || state_ == State::Stopping) {
        worker_.kill();
        if (follower_)
            follower_->stop();
        finish();
    } else if (state_ != State::Idle) {
        state_ = State::Stopping;
        runSlice();
        announceState();
    }
}

void TrainingRun::show(std::vector<std::int64_t> samples) {
    wantedCards_ = std::move(samples);
    runSlice();
    store_.updateTraining([](TrainingResults& results) { results.cards.clear(); });
}

void TrainingRun::runSlice() {
    if (worker_.isBusy())
        return;
    const bool learns = state_ == State::Learning;
    const bool hasWork =
        !std::exchange(hasToldOfPause_, true) || learns || state_ == State::Stopping || !wantedCards_.empty();
    askedForWeights_ = state_ == State::Stopping;
    TrainingRequest request{.learns = learns,
                            .rate = rate_,
                            .wantsWeights = askedForWeights_,
                            .shown = std::exchange(wantedCards_, {}),
                            .budgetNs = trainingSliceNs};
    const bool isWatched = (learns || state_ == State::Paused) && live_.addViewRequests(request);
    if (hasWork || isWatched)
        worker_.send(std::move(request));
}

/// The fit becomes an edit, and the order is then carried out on the fitted model.
void TrainingRun::adoptFit(const TrainingReply& news) {
    constexpr int mostFits = 3;
    finish();
    if (++fitsAdopted_ > mostFits)
        return setError("The model changes each time that it is fitted to the data.");
    if (document_.graph() == sent_) {
        edit("fit to the data", [&](Model& model) {
            model.graph = news.fitted.value_or(model.graph);
            placeUnderSources(model);
        });
        if (!news.fitNotes.empty())
            emit document_.noticed(toQt("Fitted to the data: " + join(news.fitNotes, "; ") + "."));
        order_.job = order_.job == TrainingAction::Fit ? TrainingAction::Preview : order_.job;
    }
    if (store_.training().error.empty())
        send();
}

void TrainingRun::accept(const TrainingReply& news) {
    if (news.fitted)
        return adoptFit(news);
    const LiveReply& reply = news.run;
    store_.updateTraining([&](TrainingResults& results) {
        if (news.data)
            results.data = news.data;
        if (!news.cards.empty())
            results.cards = news.cards;
        if (news.test)
            results.test = news.test;
        if (!reply.error.empty())
            results.error = reply.error;
        if (state_ == State::Loading && !news.isDone && reply.error.empty())
            beginCurves(news, results);
        if (state_ != State::Idle && state_ != State::Loading)
            record(news, results);
    });
    if (news.data && !news.keptAs.empty() && !order_.hostJob.empty())
        followOnHost();
    if (!news.whyNotKept.empty())
        emit document_.noticed(toQt("This training is not kept as a run: " + news.whyNotKept));
    if (state_ != State::Idle && (news.isDone || askedForWeights_ || !reply.error.empty()))
        finish();
    if (reply.blamed && document_.graph().contains(*reply.blamed))
        emit blamed(*reply.blamed);
    if (order_.job == TrainingAction::Measure && news.data && store_.training().error.empty())
        standardise(news.statistics);
    if (state_ == State::Idle)
        runSlice();
    else
        live_.acceptTrainingSlice(reply);
}

/// A resumed run's curves begin with what it has kept, which is each step's loss and each epoch's scores.
void TrainingRun::beginCurves(const TrainingReply& news, TrainingResults& results) {
    state_ = State::Learning;
    results.runs.push_back({QString("Run %1").arg(++runCount_), order_.settings.epochs, news.stepsPerEpoch});
    if (results.runs.size() > mostRunsKept)
        results.runs.pop_front();
    TrainingCurves& curves = results.runs.back();
    const RunRecord* run = runs_.find(order_.resumed);
    for (const double loss : news.earlierLosses) {
        const std::size_t epoch = curves.steps.size() / news.stepsPerEpoch;
        curves.steps.push_back(
            {loss, run && epoch < run->epochs.size() ? run->epochs[epoch].training.accuracy : std::nullopt});
    }
    for (const EpochScores& epoch : run ? run->epochs : std::vector<EpochScores>())
        curves.tests.push_back({.accuracy = epoch.heldOut.accuracy, .loss = epoch.heldOut.loss});
}

void TrainingRun::followOnHost() {
    const WorkerLocation& location = worker_.location();
    const LeftJob job{location.host, order_.hostJob, jobTitle, order_.store};
    job.remember();
    follower_ = new HostJobClient(this, workerProgram_, location, job);
    connect(follower_, &HostJobClient::finished, &runs_, &RunList::refresh);
}

void TrainingRun::standardise(const std::vector<InputStatistics>& statistics) {
    if (statistics.empty())
        setError("Each float Input is normalised already.");
    else
        edit("normalise the inputs", [&](Model& model) {
            standardiseInputs(model.graph, statistics);
            placeUnderSources(model);
        });
}

void TrainingRun::reseed() {
    setError({});
    edit("reset the weights", [](Model& model) { reseedParameters(model.graph); });
    if (store_.training().error.empty())
        store_.updateTraining([](TrainingResults& results) { results.test.reset(); });
}

void TrainingRun::edit(const QString& title, const std::function<void(Model&)>& change) {
    try {
        document_.edit(title, change);
    } catch (const Error& error) {
        setError(error.what());
    }
}

void TrainingRun::record(const TrainingReply& news, TrainingResults& results) {
    TrainingCurves& run = results.runs.back();
    std::ranges::copy(news.steps, std::back_inserter(run.steps));
    for (const StepFigures& step : news.steps)
        std::ranges::copy(step.lossParts | std::views::keys,
                          std::inserter(run.lossNames, run.lossNames.end()));
    if (news.test)
        run.tests.push_back(
            {.accuracy = news.test->accuracy, .loss = news.test->loss, .agreement = news.test->agreement});
    if (!news.steps.empty()) {
        // Smoothed, or the figures would flicker.
        const double share = results.secondsPerStep > 0 ? 0.2 : 1;
        results.secondsPerStep = std::lerp(results.secondsPerStep, news.secondsPerStep, share);
        results.samplesPerSecond = std::lerp(results.samplesPerSecond, news.samplesPerSecond, share);
    }
    if (!news.weights.empty())
        weights_ = news.stepsDone > 0 ? news.weights : NamedTensors();
    results.weightsWithoutGradient = news.weightsWithoutGradient;
    results.gradientSizes = gradientSizesOf(document_.graph(), news);
}

void TrainingRun::finish() {
    state_ = State::Idle;
    if (follower_)
        std::exchange(follower_, nullptr)->ask();
    runs_.refresh();
    std::map<NodeId, double> unreached = store_.training().gradientSizes;
    std::erase_if(unreached, [](const auto& entry) { return entry.second > 0; });
    const Texts names = store_.training().weightsWithoutGradient;
    const bool hasLearned = !weights_.empty();
    setHoldsDocument(false);
    if (const NamedTensors weights = std::exchange(weights_, {}); !weights.empty()) {
        document_.edit("train", [&](Model& model) {
            for (const auto& [name, tensor] : weights)
                setWeightValues(model.graph, name, tensor);
            recordDataNames(model.graph, store_.training().data.value_or(DataSummary()).names);
            leaveTrainingMode(model.graph);
            model.data = {order_.data, order_.choices.columns};
        });
    }
    // Nodes and weights that got no gradient stay marked until the next edit.
    store_.updateTraining([&](TrainingResults& results) {
        results.gradientSizes = hasLearned ? unreached : std::map<NodeId, double>();
        results.weightsWithoutGradient = hasLearned ? names : Texts();
    });
}

} // namespace ty::ui
