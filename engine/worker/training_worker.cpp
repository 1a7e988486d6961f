#include "engine/worker/training_worker.h"

#include "engine/profile/ceilings.h"
#include "engine/train/fitting.h"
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

/// Each Input keeps its own batch axis, since training chooses the batch.
Graph sizedForTraining(const Graph& drawn, const DimSizes& dims) {
    Graph graph = withDims(drawn, dims);
    for (const Node* input : drawn.nodesOf(own::input)) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        if (Shape shape = stated ? *attributeOf<Shape>(graph.node(input->id), "shape") : Shape();
            !shape.empty()) {
            shape[0] = stated->front();
            setInputShape(graph, input->id, shape);
        }
    }
    return graph;
}

} // namespace

TrainingReply TrainingWorker::take(const TrainingRequest& request) {
    TrainingReply news;
    LiveReply& reply = news.run;
    try {
        if (request.order && request.graph)
            start(*request.graph, *request.order, news);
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
    news.stepsDone = trainer_->stepsDone();
    news.stepsPerEpoch = trainer_->stepsPerEpoch();
    if (news.stepsDone > 0)
        news.weightsWithoutGradient.assign(trainer_->weightsWithoutGradient().begin(),
                                           trainer_->weightsWithoutGradient().end());
    for (const auto& [name, variable] : trainer_->state().variables()) {
        if (variable.updates > 0)
            news.gradientNorms[name] = variable.gradientNorm;
        if (request.wantsWeights || (request.learns && news.isDone) || news.test || !reply.error.empty())
            news.weights[name] = Tensor(TensorView{variable.type, variable.values.data()});
    }
    return news;
}

void TrainingWorker::start(const Graph& drawn, const TrainingOrder& order, TrainingReply& reply) {
    *this = {};
    Graph fitted = drawn;
    if (order.job == TrainingAction::Fit)
        forgetFit(fitted);
    Graph graph = sizedForTraining(fitted, order.dims);
    const DataSet data =
        openDataSet(order.data, graph, order.choices,
                    order.job == TrainingAction::Evaluate ? DataPurpose::Scoring : DataPurpose::Training);
    classes_ = data.names.classes.empty() ? needsOf(graph, order.choices.loss).classes : data.names.classes;
    reply.data = {std::ssize(data.training.samples), std::ssize(data.test.samples), data.names, classes_,
                  data.remarks};
    if (order.job != TrainingAction::Evaluate) {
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
        trainer_ = std::make_unique<Trainer>(Task(graph, order.choices.loss), data, order.settings);
        watcher_ = std::make_unique<TrainingWatcher>(*trainer_, order.settings.run);
        drawn_ = graph;
    } else if (order.job == TrainingAction::Measure) {
        reply.statistics = measureInputs(graph, data.training);
    } else if (order.job == TrainingAction::Evaluate) {
        Task task(graph, order.choices.loss);
        const BatchMaker batches = task.batchesOf(data.tested());
        reply.test =
            evaluate(task, batches, batchForTests(task, batches, order.settings.batch), {order.settings.run});
    }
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
        const double seconds = static_cast<double>(clock.elapsedNs()) / 1e9;
        reply.secondsPerStep = seconds / static_cast<double>(reply.steps.size());
        reply.samplesPerSecond = static_cast<double>(samples) / seconds;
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
