#pragma once

#include "engine/core/stopwatch.h"
#include "engine/session/profiler.h"
#include "engine/train/batch_order.h"
#include "engine/train/checkpoint.h"
#include "engine/train/evaluation.h"

#include <future>

namespace ty {

class DataParallel;
class Judge;
class TeacherAnswers;

/// Auto finds its own rate, as automaticRate() does.
enum class RateSchedule : std::uint8_t { Constant, Step, Cosine, Auto };

/// Indexed by RateSchedule.
inline constexpr std::array<std::string_view, 4> scheduleNames{"constant", "step", "cosine", "auto"};

struct TrainingSettings {
    RunSettings run;
    std::int64_t epochs = 5;
    std::int64_t batch = 64;
    std::uint64_t seed = 0;
    Optimizer optimizer;
    RateSchedule schedule = RateSchedule::Constant;
    /// The step schedule multiplies the rate by `stepFactor` every `stepEpochs` epochs.
    std::int64_t stepEpochs = 10;
    double stepFactor = 0.1;
    bool shuffles = true;
    Augmentation augmentation;
    /// The file of a model whose answers are learnt. The labels, if there are any, then serve only the test.
    Path teacher;
};

/// Thrown when the loss or a gradient is not finite. It names the first node that produced such a value.
class Divergence : public NodeError {
public:
    using NodeError::NodeError;
};

/// The training loop, a step at a time. Errors are thrown as Error.
class Trainer {
public:
    /// Compiles the training step, so that errors in the model or the labels are reported before training
    /// starts. With a `group` of several processes, each must make a Trainer and call step() and test() as
    /// the others do. They then share each batch, and have the same weights and history. A
    /// `teacher` for the training part takes the place of the settings' file.
    Trainer(Task task, const DataSet& data, const TrainingSettings& settings, ProcessGroup* group = nullptr,
            std::shared_ptr<TeacherAnswers> teacher = {});

    std::int64_t stepsDone() const { return std::ssize(history_.losses); }
    std::int64_t stepsPerEpoch() const { return stepsPerEpoch_; }
    std::int64_t stepsInAll() const { return settings_.epochs * stepsPerEpoch(); }
    bool isDone() const { return stepsDone() >= stepsInAll(); }
    const TrainingHistory& history() const { return history_; }

    /// The learning rate that the schedule gives for the next step.
    double rate() const;

    /// Replaces the base learning rate of the schedule.
    void setRate(double rate) { settings_.optimizer.rate = rate; }

    /// Makes the schedule follow this share of the training, from 0 to 1, in place of the count of steps.
    void setShareDone(double share) { shareDone_ = share; }

    /// Trains on one batch and returns its metrics. Before throwing Divergence, it rolls back to a recent
    /// step whose loss was finite. The timings of a batch shaped like the first are added to `times`.
    Epoch step(Samples* times = nullptr);

    /// What the steps run. With a teacher or with quantisers, it is not the task that was given.
    const Task& task() const { return task_; }
    const Batch& firstBatch() const { return firstBatch_; }

    /// Whether the first batch is divided among several processes, rather than too small for that.
    bool sharesBatches() const;

    /// The session for batches shaped like the first.
    const Session& session() const;
    RunConditions conditions() const;

    /// Whether an epoch has ended, and test() is still to be called for it.
    bool isTestDue() const;
    Evaluation test();

    /// The trainable weights whose gradient has been zero, or missing, in every step of this run.
    const std::set<std::string>& weightsWithoutGradient() const { return withoutGradient_; }

    /// Copies the trained weights into the graph.
    void applyTo(Graph& graph) const;

    const TrainingState& state() const { return *options_.sharedTraining; }
    Checkpoint checkpoint() const;
    void resume(const Checkpoint& checkpoint);

private:
    void checkLastBatch(const Task& task, const BatchMaker& batches) const;
    Evaluation testTrainedModel();
    std::map<std::string, std::string> fixedSettings() const;
    std::span<const std::int64_t> samplesAt(std::int64_t step);
    /// In a group it loads this process's shard, unless `isWhole`.
    std::future<Batch> load(std::int64_t step, bool isWhole = false);
    struct StepPlan {
        explicit StepPlan(Session opened) : session(std::move(opened)) {}
        Session session;
        Profiler profiler{session};
    };

    /// `batch` is what load() gives for the next step.
    StepPlan& planFor(const Batch& batch);
    Batch wholeOf(const Batch& batch);
    Epoch figuresOf(const Session& session, const Batch& batch, const StepResults& results) const;
    [[noreturn]] void failAsDiverged(const Batch& batch, const Checkpoint& good);

    Task given_;
    std::shared_ptr<TeacherAnswers> teacher_;
    Task task_;
    TrainingSettings settings_;
    BatchMaker training_;
    BatchMaker test_;
    std::int64_t stepsPerEpoch_;
    Batch firstBatch_;
    SessionOptions options_;
    std::shared_ptr<DataParallel> parallel_;         ///< Null in one process.
    std::map<std::vector<Extents>, StepPlan> plans_; ///< Keyed by the shapes of a whole batch.
    std::set<std::string> withoutGradient_;
    TrainingHistory history_;
    std::optional<double> shareDone_;
    std::shared_ptr<Judge> judge_; ///< Tests a student on samples without labels.
    std::int64_t orderedEpoch_ = -1;
    std::optional<BatchOrder> order_;
    Checkpoint lastGood_;
    Stopwatch sinceCopied_;
    std::int64_t copyingNs_ = 0;
    /// Declared last, because its thread reads the other members until it is destroyed.
    std::future<Batch> next_;
};

} // namespace ty
