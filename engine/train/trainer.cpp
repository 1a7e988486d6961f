#include "engine/train/trainer.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/io/pytorch/parameters.h"
#include "engine/ir/bodies.h"
#include "engine/ir/routing.h"
#include "engine/ops/builtin.h"
#include "engine/train/automatic_rate.h"
#include "engine/train/data_parallel.h"
#include "engine/train/distillation.h"
#include "engine/train/group_start.h"
#include "engine/train/judge.h"
#include "engine/train/quantised_training.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ty {
namespace {

/// The weights are copied for rollback only after training has run this many times as long as the last copy
/// took.
constexpr std::int64_t workPerCopy = 100;

/// Finds the first step that gives NaN, and the first that gives an infinity, which a mask may do on purpose.
class NonFiniteSearch : public RunObserver {
public:
    void computed(NodeId /*node*/, std::span<const ObservedValue> results) override {
        for (const ObservedValue& result : results) {
            const Tensor values = result.toTensor();
            for (std::int64_t at = 0; isFloat(values.element()) && at < values.size(); ++at) {
                sawNan_ = sawNan_ || std::isnan(values.at(at));
                sawInfinity_ = sawInfinity_ || std::isinf(values.at(at));
            }
        }
    }

    void stepped(std::int64_t step) override {
        if (sawNan_ || (sawInfinity_ && !found))
            found = step;
        if (sawNan_)
            throw RunInterrupted();
    }

    std::string_view what() const { return sawNan_ ? "NaN" : "an infinity"; }

    std::optional<std::int64_t> found;

private:
    bool sawNan_ = false;
    bool sawInfinity_ = false;
};

/// Leaves out those of the repetition that an empty Repeat keeps, which is no part of the network.
std::set<std::string> weightsToReach(const Graph& graph) {
    std::set<std::string> names;
    for (const auto& [name, weight] : graph.weights()) {
        if (weight.role == WeightRole::Trainable)
            names.insert(name);
    }
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < node.inputCount(); ++port) {
            if (const std::string* name = node.boundWeight(port); name && isSpare(graph, node.id))
                names.erase(*name);
        }
    }
    return names;
}

/// Limits memory: each batch shape needs its own plan, and each plan has its own arena.
constexpr std::size_t mostTrainingPlans = 32;

std::shared_ptr<TeacherAnswers> openTeacher(const Task& student, const DataPart& training,
                                            const TrainingSettings& settings) {
    if (settings.teacher.empty())
        return nullptr;
    Graph teacher = loadModel(settings.teacher, builtinOperators()).graph;
    return withErrorContext(settings.teacher.string(), [&] {
        return std::make_shared<TeacherAnswers>(
            preparedLike(std::move(teacher), student.model()), settings.run, training,
            DataSource{.choices = {.loss = student.fallbackLoss()}, .classAxis = student.statedClassAxis()});
    });
}

/// The task itself, unless the model has a teacher or quantisers.
Task trainableFormOf(const Task& task, const TeacherAnswers* teacher) {
    Graph graph = withMasterWeights(teacher ? withDistillationLosses(task.model(), *teacher) : task.model());
    return graph == task.model() ? task : task.withModel(std::move(graph));
}

DataPart withoutLabels(DataPart part) {
    part.labels.reset();
    return part;
}

} // namespace

Trainer::Trainer(Task task, const DataSet& data, const TrainingSettings& settings, ProcessGroup* group,
                 std::shared_ptr<TeacherAnswers> teacher)
    : given_(std::move(task)),
      teacher_(teacher ? std::move(teacher) : openTeacher(given_, data.training, settings)),
      task_(trainableFormOf(given_, teacher_.get())),
      settings_(settings),
      training_(task_.batchesOf(teacher_ ? withoutLabels(data.training) : data.training)),
      test_((teacher_ && data.test.labels ? given_ : task_).batchesOf(data.test)),
      stepsPerEpoch_(BatchOrder(training_, data.training.samples, settings.batch).size()),
      options_{.settings = settings.run,
               .sharedBackend = cpu::makeBackend(),
               .sharedTraining = std::make_shared<TrainingState>()} {
    if (settings.schedule == RateSchedule::Auto && settings.optimizer.kind == OptimizerKind::Sgd)
        fail("the auto schedule finds a rate only for Adam and AdamW; choose another schedule for SGD");
    if (settings.augmentation.flips || settings.augmentation.crop > 0)
        training_.requirePictures();
    for (const std::int64_t sample : data.training.samples) {
        if (settings.batch > 1 && !training_.isRow(sample))
            fail(
                "{}: each file is one sample, and this one's first axis is not 1, so it cannot join a batch; "
                "give --batch 1 to take a step on each file",
                data.training.inputs[0].placeOf(sample));
    }
    options_.sharedTraining->optimizer = settings.optimizer;
    if (group && group->size() > 1) {
        requireSameTraining(*group, task_.graph(), data, settings);
        parallel_ = std::make_shared<DataParallel>(*group, task_, settings.batch, options_.sharedTraining);
    }
    firstBatch_ = load(0, true).get();
    task_.checkTrainable(firstBatch_);
    planFor(parallel_ ? load(0).get() : firstBatch_);
    order_.reset(); // It is made again, so that it takes no room beside the lists below.
    withoutGradient_ = weightsToReach(task_.graph());
    checkLastBatch(task_, training_);
    if (teacher_ && !data.test.labels && !data.test.samples.empty())
        judge_ = std::make_shared<Judge>(teacher_->teacher(), settings.run, data.test);
    else
        checkLastBatch(teacher_ ? given_ : task_, test_);
}

void Trainer::checkLastBatch(const Task& task, const BatchMaker& batches) const {
    const BatchOrder order(batches, batches.part().samples, settings_.batch);
    if (order.size() == 0 || std::ssize(order[order.size() - 1]) == settings_.batch)
        return;
    Batch last = batches.make(order[order.size() - 1]);
    if (teacher_ && &batches == &training_)
        last.inputs.merge(teacher_->forBatch(order[order.size() - 1]));
    withErrorContext(std::format("the last batch has {}, and the model is made for one size of batch",
                                 formatCount(last.samples, "sample")),
                     [&] { task.checkSizes(last); });
}

void Trainer::applyTo(Graph& graph) const { applyTrainedWeights(graph, state()); }

bool Trainer::sharesBatches() const {
    return parallel_ && parallel_->shardOf(firstBatch_.samples).count < firstBatch_.samples;
}

const Session& Trainer::session() const { return plans_.at(firstBatch_.shapes()).session; }

RunConditions Trainer::conditions() const { return plans_.at(firstBatch_.shapes()).profiler.conditions(); }

double Trainer::rate() const {
    const double done =
        shareDone_.value_or(static_cast<double>(stepsDone()) / static_cast<double>(stepsInAll()));
    const std::int64_t drops = stepsDone() / stepsPerEpoch() / settings_.stepEpochs;
    switch (settings_.schedule) {
    case RateSchedule::Step: return settings_.optimizer.rate * std::pow(settings_.stepFactor, drops);
    case RateSchedule::Cosine: return settings_.optimizer.rate * (1 + std::cos(std::numbers::pi * done)) / 2;
    case RateSchedule::Auto: return automaticRate(state(), history_.losses, done);
    default: return settings_.optimizer.rate;
    }
}

/// All random choices follow from the seed and the step, so a checkpoint needs no generator state.
std::span<const std::int64_t> Trainer::samplesAt(std::int64_t step) {
    const std::vector<std::int64_t>& all = training_.part().samples;
    if (const std::int64_t epoch = step / stepsPerEpoch();
        std::exchange(orderedEpoch_, epoch) != epoch || !order_) {
        order_.reset();
        order_.emplace(training_,
                       settings_.shuffles ? shuffled(all, std::format("order {} {}", settings_.seed, epoch))
                                          : all,
                       settings_.batch);
        if (teacher_ && settings_.shuffles)
            order_->shuffleMixedBatches(std::format("batches {} {}", settings_.seed, epoch));
    }
    return (*order_)[step % stepsPerEpoch()];
}

std::future<Batch> Trainer::load(std::int64_t step, bool isWhole) {
    std::span samples = samplesAt(step);
    const ops::ShardPlace place = parallel_ && !isWhole ? parallel_->shardOf(std::ssize(samples))
                                                        : ops::ShardPlace{std::ssize(samples)};
    samples = samples.subspan(place.first, place.count);
    const std::vector own(samples.begin(), samples.end());
    const std::string seed = std::format("augment {} {}", settings_.seed, step);
    std::future<Batch> loaded = std::async(std::launch::async, [this, own, seed, place] {
        return training_.make(own, settings_.augmentation, seed, place.first);
    });
    if (!teacher_)
        return loaded;
    // The teacher needs all the cores, so it runs on the thread that asks for the batch.
    return std::async(std::launch::deferred, [this, own, seed, place, loaded = std::move(loaded)]() mutable {
        Batch batch = loaded.get();
        batch.inputs.merge(teacher_->forBatch(own, settings_.augmentation, seed, place.first));
        return batch;
    });
}

Batch Trainer::wholeOf(const Batch& batch) { return parallel_ ? load(stepsDone(), true).get() : batch; }

Trainer::StepPlan& Trainer::planFor(const Batch& batch) {
    std::vector<Extents> shapes = batch.shapes();
    if (const std::int64_t samples = std::ssize(samplesAt(stepsDone())); samples != batch.samples) {
        for (Extents& shape : shapes)
            shape.at(0) = samples;
    }
    if (!plans_.contains(shapes)) {
        // A student's sentences are not padded, so they have too many lengths to compile for each.
        const bool keepsSizesOpen = teacher_ && !parallel_ && !training_.hasOneShape();
        for (StepPlan& plan : plans_ | std::views::values) {
            if (keepsSizesOpen && plan.session.accepts(task_.valuesOf(batch)))
                return plan;
        }
        if (plans_.size() == mostTrainingPlans)
            plans_.erase(std::ranges::find_if(
                plans_, [&](const auto& entry) { return entry.first != firstBatch_.shapes(); }));
        SessionOptions options = options_;
        options.updatesWeights = true;
        options.keepsSizesOpen = keepsSizesOpen;
        plans_.try_emplace(shapes, parallel_ ? parallel_->open(batch, wholeOf(batch), options)
                                             : task_.openTraining(batch, options));
    }
    return plans_.at(shapes);
}

Epoch Trainer::step(Samples* times) {
    const Stopwatch clock;
    const Batch batch = (next_.valid() ? std::move(next_) : load(stepsDone())).get();
    const std::int64_t samples = std::ssize(samplesAt(stepsDone()));
    auto& [session, profiler] = planFor(batch);
    next_ = load(stepsDone() + 1);
    std::optional<Checkpoint> before;
    // Only the first process saves weights, and the others' copies would hold it up.
    if ((!parallel_ || parallel_->group().isFirst()) &&
        sinceCopied_.elapsedNs() >= workPerCopy * copyingNs_) {
        sinceCopied_ = {};
        before = checkpoint();
        copyingNs_ = sinceCopied_.elapsedNs();
    }
    options_.sharedTraining->optimizer.rate = rate();
    options_.sharedTraining->draws =
        (settings_.seed << 52U) + (static_cast<std::uint64_t>(stepsDone()) << 20U);
    if (times && &session == &this->session())
        profiler.runMeasured(task_.valuesOf(batch), *times);
    else
        session.run(task_.valuesOf(batch));

    const StepResults results = task_.resultsOf(session);
    std::optional<Epoch> figures = figuresOf(session, batch, results);
    std::optional<double> loss = results.loss;
    if (parallel_) {
        figures = parallel_->combine(*figures, loss.has_value(), samples);
        loss = figures ? std::optional(figures->loss()) : std::nullopt;
    }
    if (!loss || !figures)
        fail("no loss ran in step {}; set each Switch's port for training", stepsDone() + 1);
    if (!std::isfinite(*loss + results.squaredNorm))
        failAsDiverged(wholeOf(batch), lastGood_.tensors.empty() ? before.value_or(lastGood_) : lastGood_);
    if (before)
        lastGood_ = std::move(*before);
    std::erase_if(withoutGradient_, [&variables = state().variables()](const std::string& name) {
        return variables.contains(name) && variables.at(name).gradientNorm > 0;
    });
    figures->seconds = clock.elapsedSeconds();
    history_.epochs.resize(stepsDone() / stepsPerEpoch() + 1);
    history_.epochs.back().add(*figures);
    history_.losses.push_back(*loss);
    return *figures;
}

Epoch Trainer::figuresOf(const Session& session, const Batch& batch, const StepResults& results) const {
    const auto samples = static_cast<double>(batch.samples);
    Epoch figures{batch.samples, results.loss.value_or(0) * samples};
    if (results.prediction && results.target) {
        task_.judge(*results.prediction, false, *results.target,
                    [&](std::int64_t truth, std::int64_t predicted) {
                        ++figures.judged;
                        figures.right += truth == predicted ? 1 : 0;
                    });
    }
    for (const auto& [loss, value] : results.lossParts)
        figures.lossParts[task_.graph().node(loss).name] = value * samples;
    for (const auto& [id, counts] : countRows(session.context().routedRows(batch.samples))) {
        if (const Node& node = task_.graph().node(id); !isFixedInTraining(node))
            figures.branches[node.name] = counts;
    }
    return figures;
}

void Trainer::failAsDiverged(const Batch& batch, const Checkpoint& good) {
    SessionOptions options = options_;
    options.isUnfused = true;
    Session session = task_.openTraining(batch, options);
    NonFiniteSearch search;
    session.inspect(0, nullptr, &search);
    const std::vector<StepInfo>& steps = session.steps();
    const StepInfo& step = search.found ? steps.at(*search.found) : steps.back();
    const std::string cause = search.found
                                  ? std::format("{}: its {} is the first with {}", step.nodeNames.front(),
                                                step.isBackward() ? "gradient" : "result", search.what())
                                  : "the loss or a gradient is not finite";
    const std::int64_t failed = stepsDone() + 1;
    resume(good);
    throw Divergence(
        step.nodes.front(),
        std::format(
            "{}, in step {}; the weights are back as they were after {}. Try a lower rate, or clipping.",
            cause, formatCount(failed), formatCount(stepsDone(), "step")));
}

bool Trainer::isTestDue() const {
    return !test_.part().samples.empty() && stepsDone() > 0 && stepsDone() % stepsPerEpoch() == 0 &&
           !history_.epochs.back().testAccuracy && !history_.epochs.back().testLoss;
}

/// The steps ran another form of the model, and what counts is the one that will be saved.
Evaluation Trainer::testTrainedModel() {
    Graph trained = given_.model();
    applyTo(trained);
    if (judge_) {
        const Verdict verdict = judge_->judge(trained);
        return {.samples = verdict.samples,
                .loss = verdict.divergence,
                .agreement =
                    verdict.measure == Measure::Agreement ? std::optional(verdict.scores[1]) : std::nullopt};
    }
    Task task = given_.withModel(std::move(trained));
    const BatchMaker batches = task.batchesOf(test_.part());
    return evaluate(task, batches, batchForTests(task, batches, settings_.batch), {settings_.run}, {},
                    parallel_ ? &parallel_->group() : nullptr);
}

Evaluation Trainer::test() {
    Evaluation result = task_.model() != given_.model()
                            ? testTrainedModel()
                            : evaluate(task_, test_, batchForTests(task_, test_, settings_.batch), options_,
                                       {}, parallel_ ? &parallel_->group() : nullptr);
    history_.epochs.back().testAccuracy = result.accuracy;
    history_.epochs.back().testLoss = result.loss;
    history_.epochs.back().testAgreement = result.agreement;
    return result;
}

std::map<std::string, std::string> Trainer::fixedSettings() const {
    std::map<std::string, std::string> settings{
        {"--batch", std::to_string(settings_.batch)},
        {"--seed", std::to_string(settings_.seed)},
        {"--optimizer", std::string(optimizerNames.at(static_cast<std::size_t>(settings_.optimizer.kind)))},
        {"--teacher", teacher_ ? teacher_->fingerprint() : "none"},
        {"--data", "of " + formatCount(std::ssize(training_.part().samples), "training sample")}};
    if (task_.inputs()[0].attributes.contains("column_encoding"))
        settings.emplace(fittedTableSetting, "yes");
    return settings;
}

Checkpoint Trainer::checkpoint() const {
    return {fixedSettings(), history_, tensorsOf(*options_.sharedTraining),
            hasModuleParameters(task_.graph())};
}

void Trainer::resume(const Checkpoint& checkpoint) {
    for (const auto& [flag, value] : fixedSettings()) {
        if (const auto stored = checkpoint.settings.find(flag);
            stored != checkpoint.settings.end() && stored->second != value)
            fail("it was made with {} {}, not {}", flag, stored->second, value);
    }
    const std::int64_t steps = std::ssize(checkpoint.history.losses);
    if (std::ssize(checkpoint.history.epochs) != (steps + stepsPerEpoch() - 1) / stepsPerEpoch())
        fail("its steps and its epochs do not agree");
    restoreTensors(*options_.sharedTraining, checkpoint.tensors, task_.graph());
    history_ = checkpoint.history;
    next_ = {};
}

} // namespace ty
