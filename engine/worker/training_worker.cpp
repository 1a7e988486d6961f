#include "engine/worker/training_worker.h"

#include "engine/data/fingerprint.h"
#include "engine/passes/autodiff/training.h"
#include "engine/profile/ceilings.h"
#include "engine/train/fitting.h"
#include "engine/train/training_start.h"
#include "engine/worker/sample_cards.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::size_t previewedSamples = 12;

StepFigures figuresOf(const Epoch& step, const Graph& graph) {
    StepFigures figures{step.loss(), step.accuracy(), step.samples};
    for (const auto& [name, total] : step.lossParts)
        figures.lossParts[name] = total / static_cast<double>(step.samples);
    for (const auto& [name, counts] : step.branches)
        figures.branches[graph.findNode(name)->id] = counts;
    return figures;
}

/// As the model stores them, which for an int8 layer is as codes.
NamedTensors trainedWeightsOf(const Trainer& trainer, Graph graph) {
    trainer.applyTo(graph);
    NamedTensors weights;
    for (const std::string& name : trainer.state().variables() | std::views::keys)
        weights[name] = graph.weights().at(name).tensor;
    return weights;
}

} // namespace

TrainingReply TrainingWorker::take(const TrainingRequest& request) {
    TrainingReply news;
    LiveReply& reply = news.run;
    try {
        if (request.order && request.model)
            start(*request.model, *request.order, news);
        if (trainer_ && request.learns) {
            trainer_->setRate(request.rate);
            learn(request.budgetNs, news, reply.samples);
        }
        if (trainer_)
            show(request, reply);
        if (tested_ && !request.shown.empty())
            news.cards = cardsOf(request.shown);
    } catch (const NodeError& error) {
        reply.error = error.what();
        reply.blamed = error.node();
    } catch (const std::bad_alloc&) {
        reply.error = "there is not enough memory for this; try a smaller batch";
    } catch (const std::exception& error) {
        reply.error = error.what();
    }
    news.isDone = !trainer_ || (trainer_->isDone() && !trainer_->isTestDue());
    if (!trainer_)
        return news;
    keepRun(request, news);
    news.stepsDone = trainer_->stepsDone();
    news.stepsPerEpoch = trainer_->stepsPerEpoch();
    if (news.stepsDone > 0)
        news.weightsWithoutGradient.assign(trainer_->weightsWithoutGradient().begin(),
                                           trainer_->weightsWithoutGradient().end());
    for (const auto& [name, variable] : trainer_->state().variables()) {
        if (variable.updates > 0)
            news.gradientNorms[name] = variable.gradientNorm;
    }
    if (request.wantsWeights || (request.learns && news.isDone) || news.test || !reply.error.empty())
        news.weights = trainedWeightsOf(*trainer_, drawn_);
    return news;
}

void TrainingWorker::start(const Model& model, const TrainingOrder& order, TrainingReply& reply) {
    *this = {};
    const Graph& drawn = model.graph;
    Graph fitted = drawn;
    if (order.job == TrainingAction::Fit)
        forgetFit(fitted);
    Graph graph = sizedForTraining(fitted, order.dims);
    // A student keeps its teacher's inputs and outputs, so the data must fit it as it is.
    const bool keepsModel = order.job == TrainingAction::Evaluate || !order.settings.teacher.empty();
    const DataSet data = openDataSet(order.data, graph, order.choices,
                                     keepsModel ? DataPurpose::Scoring : DataPurpose::Training);
    classes_ = data.names.classes.empty() ? needsOf(graph, order.choices.loss).classes : data.names.classes;
    reply.data = {std::ssize(data.training.samples), std::ssize(data.test.samples), data.names, classes_,
                  data.remarks};
    if (!keepsModel && order.resumed.empty()) {
        reply.fitNotes = fitToData(fitted, data, {.dropsSpareScores = order.job == TrainingAction::Fit});
        if (order.job != TrainingAction::Preview && fitted != drawn) {
            reply.fitted = std::move(fitted);
            return;
        }
        graph = sizedForTraining(fitted, order.dims);
    }
    inputs_ = dataInputsOf(graph);
    tested_ = std::make_unique<BatchMaker>(data.tested(), inputs_);
    const std::vector<std::int64_t> some = shuffled(tested_->part().samples, "preview");
    reply.cards = cardsOf(
        {some.begin(), some.begin() + static_cast<std::ptrdiff_t>(std::min(some.size(), previewedSamples))});
    if (order.job == TrainingAction::Train) {
        trainer_ =
            std::make_unique<Trainer>(Task(graph, order.choices.loss, order.classAxis), data, order.settings);
        watcher_ = std::make_unique<TrainingWatcher>(*trainer_, order.settings.run);
        drawn_ = graph;
        openRun(model, order, data, reply);
    } else if (order.job == TrainingAction::Measure) {
        reply.statistics = measureInputs(graph, data.training);
    } else if (order.job == TrainingAction::Evaluate) {
        Task task(graph, order.choices.loss);
        const BatchMaker batches = task.batchesOf(data.tested());
        reply.test =
            evaluate(task, batches, batchForTests(task, batches, order.settings.batch), {order.settings.run});
    }
}

void TrainingWorker::openRun(const Model& model, const TrainingOrder& order, const DataSet& data,
                             TrainingReply& reply) {
    const RunStore store(order.store);
    runSettings_ = order.settings.run;
    if (!order.resumed.empty()) {
        std::optional<RunRecorder> reopened = RunRecorder::reopen(store, order.resumed);
        if (!reopened)
            fail("run {} has been deleted, or another program is training it", order.resumed);
        reopened->resume(*trainer_, fingerprintOf(data));
        recorder_ = std::move(reopened);
        reply.earlierLosses = trainer_->history().losses;
        return;
    }
    Model first = model;
    recordDataNames(first.graph, data.names);
    leaveTrainingMode(first.graph);
    first.data = {order.data, order.choices.columns};
    try {
        recorder_.emplace(
            store, plannedRun(first.graph, order.settings, {order.data, order.choices}, fingerprintOf(data)),
            first);
    } catch (const Error& error) {
        reply.whyNotKept = error.what();
    }
}

/// A run that cannot be written does not end the training, whose weights still reach the document.
void TrainingWorker::keepRun(const TrainingRequest& request, TrainingReply& reply) {
    if (!recorder_)
        return;
    RunRecord& run = recorder_->record();
    reply.keptAs = run.id;
    run.error = reply.run.error;
    if (request.learns)
        run.options["lr"] = std::format("{}", request.rate);
    const bool stops = reply.isDone || request.wantsWeights || !run.error.empty();
    try {
        if (!run.error.empty())
            recorder_->keep(*trainer_, RunState::Failed);
        else if (stops)
            recorder_->finish(*trainer_, drawn_, tested_->part(), runSettings_);
        else if (request.learns)
            recorder_->follow(*trainer_);
        else if (run.steps != trainer_->stepsDone())
            recorder_->keep(*trainer_);
    } catch (const Error& error) {
        reply.whyNotKept = error.what();
    }
    if (stops || !reply.whyNotKept.empty())
        recorder_.reset();
}

/// A test gets its own time slice, so that the window shows the preceding steps first.
void TrainingWorker::learn(std::int64_t budgetNs, TrainingReply& reply, Samples& times) {
    if (trainer_->isTestDue()) {
        reply.test = trainer_->test();
        return;
    }
    const Stopwatch clock;
    std::int64_t samples = 0;
    while (!trainer_->isDone() && !trainer_->isTestDue() &&
           (reply.steps.empty() || clock.elapsedNs() < budgetNs)) {
        const Epoch step = trainer_->step(&times);
        samples += step.samples;
        reply.steps.push_back(figuresOf(step, trainer_->task().graph()));
        const double seconds = clock.elapsedSeconds();
        reply.secondsPerStep = seconds / static_cast<double>(reply.steps.size());
        reply.samplesPerSecond = static_cast<double>(samples) / seconds;
        if (trainer_->stepsDone() % trainer_->stepsPerEpoch() == 0)
            break; // The recorder must see the weights of each epoch's end.
    }
}

void TrainingWorker::show(const TrainingRequest& request, LiveReply& reply) {
    const RunConditions conditions = trainer_->conditions();
    const std::pair plan(trainer_->session().steps().size(), conditions.warmUpRuns);
    if (std::exchange(reportedPlan_, plan) != plan || request.wantsPlan)
        reply.plan = planFacts();
    if (request.measuresCeilings)
        reply.ceilings = measureCeilings(conditions.threads);
    if (request.capture)
        reply.capture = watcher_->inspect(*request.capture, request.learns && !request.wantsPlan);
    if (request.fetch)
        reply.fetched = watcher_->fetch(*request.fetch);
}

PlanFacts TrainingWorker::planFacts() const {
    PlanFacts facts{
        .steps = trainer_->session().steps(),
        .assumptions = {{"Times are those of the training steps. Tensors are what the first batch "
                         "gives with the latest weights, and gradients are those of its loss.",
                         "tensors of the first batch"}},
        .conditions = trainer_->conditions()};
    // A loss that training has added is not on the canvas, so its steps are charged to the first Output.
    const std::vector<const Node*> outputs = drawn_.nodesOf(own::output);
    const NodeId standIn = outputs.empty() ? drawn_.nodeIds().back() : outputs[0]->id;
    for (StepInfo& step : facts.steps) {
        for (NodeId& id : step.nodes)
            id = drawn_.contains(id) ? id : standIn;
    }
    return facts;
}

std::vector<SampleCard> TrainingWorker::cardsOf(const std::vector<std::int64_t>& samples) const {
    std::vector<SampleCard> cards;
    for (const std::int64_t sample : samples) {
        if (sample >= 0 && sample < tested_->part().inputs[0].count)
            cards.push_back(cardOf(*tested_, sample, inputs_[0], classes_));
    }
    return cards;
}

} // namespace ty
