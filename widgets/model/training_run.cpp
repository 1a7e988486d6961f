#include "widgets/model/training_run.h"

#include "engine/ir/weights.h"
#include "engine/passes/training.h"
#include "widgets/model/placement.h"

#include <cmath>

namespace ty::ui {
namespace {

constexpr std::int64_t trainingTurnNs = 250'000'000;
constexpr std::size_t mostRunsKept = 5;

} // namespace

TrainingRun::TrainingRun(Document& document, LiveRun& live, const QString& workerProgram)
    : document_(document), live_(live), worker_(workerProgram) {
    connect(&worker_, &WorkerClient::replied, this, &TrainingRun::accept);
    connect(&live, &LiveRun::readyForTrainingTurn, this, &TrainingRun::takeTurn);
    connect(&worker_, &WorkerClient::died, this, [this](const QString& cause) {
        error_ = std::format("The training process stopped ({}).{}", cause.toStdString(),
                             weights_.empty() ? "" : " The weights of the last whole epoch are kept.");
        finish();
    });
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change != Change::Moved && state_ == State::Idle && !withoutGradient_.empty()) {
            withoutGradient_.clear();
            gradientSizes_.clear();
            emit updated();
        }
        if (change != Change::Replaced)
            return;
        worker_.kill();
        weights_.clear();
        runs_.clear();
        error_.clear();
        data_.reset();
        cards_.clear();
        test_.reset();
        finish();
    });
}

void TrainingRun::start(TrainingOrder order) {
    if (holdsDocument_)
        return;
    if (worker_.isBusy())
        worker_.kill();
    order.settings.run = live_.settings().run;
    order.settings.run.phase = Phase::Inference; // Training chooses its own.
    if (order.job == TrainingJob::Train)
        order.settings.run.precision = Precision::F32;
    order_ = std::move(order);
    rate_ = order_.settings.optimizer.rate;
    error_.clear();
    data_.reset();
    cards_.clear();
    test_.reset();
    samplesPerSecond_ = secondsPerStep_ = 0;
    askedForWeights_ = false;
    wantedCards_.clear();
    state_ = State::Loading;
    setHoldsDocument(order_.job != TrainingJob::Preview);
    Graph graph = withDims(document_.graph(), live_.settings().dims);
    // The batch is training's to choose, whatever the live run has.
    for (const Node* input : document_.graph().nodesOf("Input")) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        if (Shape shape = stated ? *attributeOf<Shape>(graph.node(input->id), "shape") : Shape();
            !shape.empty()) {
            shape[0] = stated->front();
            setInputShape(graph, input->id, shape);
        }
    }
    worker_.send({.graph = std::move(graph), .training = TrainingRequest{order_}});
    emit updated();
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
    takeTurn();
    emit updated();
}

void TrainingRun::stop() {
    if (state_ == State::Loading || state_ == State::Stopping) {
        worker_.kill();
        finish();
    } else if (state_ != State::Idle) {
        state_ = State::Stopping;
        takeTurn();
        emit updated();
    }
}

void TrainingRun::show(std::vector<std::int64_t> samples) {
    wantedCards_ = std::move(samples);
    cards_.clear();
    takeTurn();
    emit updated();
}

double TrainingRun::secondsLeft() const {
    const TrainingCurves& run = runs_.back();
    return secondsPerStep_ * static_cast<double>(run.epochs * run.stepsPerEpoch - std::ssize(run.steps));
}

void TrainingRun::takeTurn() {
    if (worker_.isBusy())
        return;
    const bool learns = state_ == State::Learning;
    const bool isOwed = learns || state_ == State::Stopping || !wantedCards_.empty();
    askedForWeights_ = state_ == State::Stopping;
    TurnRequest request{
        .budgetNs = trainingTurnNs,
        .training = TrainingRequest{{}, learns, rate_, askedForWeights_, std::exchange(wantedCards_, {})}};
    const bool isWatched = (learns || state_ == State::Paused) && live_.addToTrainingTurn(request);
    if (isOwed || isWatched)
        worker_.send(request);
}

void TrainingRun::accept(const TurnReply& reply) {
    const TrainingReply news = reply.training.value_or(TrainingReply());
    if (news.data)
        data_ = news.data;
    if (!news.cards.empty())
        cards_ = news.cards;
    if (news.test)
        test_ = news.test;
    if (!reply.error.empty())
        error_ = reply.error;
    if (state_ == State::Loading && !news.isDone) {
        runs_.push_back({QString("Run %1").arg(++runCount_), order_.settings.epochs, news.stepsPerEpoch});
        if (runs_.size() > mostRunsKept)
            runs_.pop_front();
        state_ = State::Learning;
    }
    if (state_ != State::Idle && state_ != State::Loading)
        record(news);
    if (state_ != State::Idle && (news.isDone || askedForWeights_ || !reply.error.empty()))
        finish();
    if (reply.blamed && document_.graph().contains(*reply.blamed))
        emit blamed(*reply.blamed);
    if (order_.job == TrainingJob::Measure && news.data && error_.empty())
        standardise(news.statistics);
    if (state_ == State::Idle)
        takeTurn();
    else
        live_.acceptTrainingTurn(reply);
    emit updated();
}

void TrainingRun::standardise(const std::vector<InputStatistics>& statistics) {
    if (statistics.empty())
        error_ = "Each float Input is normalised already.";
    else
        edit("normalise the inputs", [&](Model& model) {
            standardiseInputs(model.graph, statistics);
            placeUnderSources(model);
        });
}

void TrainingRun::reseed() {
    error_.clear();
    edit("reset the weights", [](Model& model) { reseedParameters(model.graph); });
    if (error_.empty())
        test_.reset();
    emit updated();
}

void TrainingRun::edit(const QString& title, const std::function<void(Model&)>& change) {
    try {
        document_.edit(title, change);
    } catch (const Error& error) {
        error_ = error.what();
    }
}

void TrainingRun::record(const TrainingReply& news) {
    TrainingCurves& run = runs_.back();
    std::ranges::copy(news.steps, std::back_inserter(run.steps));
    if (news.test)
        run.tests.push_back({.accuracy = news.test->accuracy, .loss = news.test->loss});
    if (!news.steps.empty()) {
        // Smoothed, or the figures would flicker.
        const double share = secondsPerStep_ > 0 ? 0.2 : 1;
        secondsPerStep_ = std::lerp(secondsPerStep_, news.secondsPerStep, share);
        samplesPerSecond_ = std::lerp(samplesPerSecond_, news.samplesPerSecond, share);
    }
    if (!news.weights.empty())
        weights_ = news.stepsDone > 0 ? news.weights : NamedTensors();
    withoutGradient_ = news.weightsWithoutGradient;
    measureGradients(news.gradientNorms);
}

void TrainingRun::measureGradients(std::map<std::string, double> norms) {
    const Graph& graph = document_.graph();
    for (const std::string& name : withoutGradient_)
        norms[name] = 0;
    gradientSizes_.clear();
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < node.inputCount(); ++port) {
            const auto norm = node.boundWeight(port) ? norms.find(*node.boundWeight(port)) : norms.end();
            for (NodeId id = node.id; norm != norms.end() && id != topLevel; id = graph.node(id).parent)
                gradientSizes_[id] = std::hypot(gradientSizes_[id], norm->second);
        }
    }
}

void TrainingRun::finish() {
    state_ = State::Idle;
    std::erase_if(gradientSizes_, [](const auto& entry) { return entry.second > 0; });
    std::map<NodeId, double> unreached = std::exchange(gradientSizes_, {});
    Texts names = std::exchange(withoutGradient_, {});
    setHoldsDocument(false);
    if (const NamedTensors weights = std::exchange(weights_, {}); !weights.empty()) {
        document_.edit("train", [&](Model& model) {
            for (const auto& [name, tensor] : weights)
                setWeightValues(model.graph, name, tensor);
            recordDataNames(model.graph, data_.value_or(DataSummary()).names);
            leaveTrainingMode(model.graph);
        });
        // These stay in view until the next edit.
        gradientSizes_ = std::move(unreached);
        withoutGradient_ = std::move(names);
    }
    emit updated();
}

} // namespace ty::ui
