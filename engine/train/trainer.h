#pragma once

#include "engine/core/stopwatch.h"
#include "engine/session/profiler.h"
#include "engine/train/checkpoint.h"
#include "engine/train/evaluation.h"

#include <future>

namespace ty {

enum class Schedule : std::uint8_t { Constant, Step, Cosine };

/// By Schedule.
inline constexpr std::array<std::string_view, 3> scheduleNames{"constant", "step", "cosine"};

struct TrainingSettings {
    RunSettings run;
    std::int64_t epochs = 5;
    std::int64_t batch = 64;
    std::uint64_t seed = 0;
    Optimizer optimizer;
    Schedule schedule = Schedule::Constant;
    std::int64_t stepEpochs = 10; ///< The step schedule multiplies the rate by its factor after so many.
    double stepFactor = 0.1;
    bool shuffles = true;
    Augmentation augmentation;
};

/// The loss or a gradient is no longer finite, and this node is the first to give such a value.
class Divergence : public NodeError {
public:
    using NodeError::NodeError;
};

/// The training loop, a step at a time. Errors are thrown as Error.
class Trainer {
public:
    /// Compiles the step, so that what is wrong with the model or the labels is known before any work is
    /// done.
    Trainer(Task task, const DataSet& data, const TrainingSettings& settings);

    std::int64_t stepsDone() const { return std::ssize(history_.losses); }
    std::int64_t stepsPerEpoch() const { return stepsPerEpoch_; }
    std::int64_t stepsInAll() const { return settings_.epochs * stepsPerEpoch(); }
    bool isDone() const { return stepsDone() >= stepsInAll(); }
    const TrainingHistory& history() const { return history_; }

    /// As the schedule has it for the next step.
    double rate() const;

    /// In place of the rate that the schedule starts from.
    void setRate(double rate) { settings_.optimizer.rate = rate; }

    /// Learns from one batch, and returns its figures. After a Divergence, all is as it was at a recent step
    /// whose loss was finite. The times of a full batch are added to `times`.
    Epoch step(Samples* times = nullptr);

    const Task& task() const { return task_; }
    const Batch& firstBatch() const { return firstBatch_; }

    /// That of batches like the first.
    const Session& session() const;
    RunConditions conditions() const;

    /// Whether an epoch has ended, and test() is still to be called for it.
    bool owesTest() const;
    Evaluation test();

    /// The trainable weights whose gradient has been zero, or missing, in every step of this run.
    const std::set<std::string>& weightsWithoutGradient() const { return withoutGradient_; }

    /// Gives a graph's weights their trained values.
    void applyTo(Graph& graph) const { options_.sharedTraining->applyTo(graph); }

    const TrainingState& state() const { return *options_.sharedTraining; }
    Checkpoint checkpoint() const;
    void resume(const Checkpoint& checkpoint);

private:
    std::map<std::string, std::string> fixedSettings() const;
    std::span<const std::int64_t> samplesAt(std::int64_t step);
    std::future<Batch> load(std::int64_t step);
    struct StepPlan {
        explicit StepPlan(Session opened) : session(std::move(opened)) {}
        Session session;
        Profiler profiler{session};
    };

    StepPlan& planFor(const Batch& batch);
    Epoch figuresOf(const Session& session, const Batch& batch, double loss) const;
    [[noreturn]] void failAsDiverged(const Batch& batch, const Checkpoint& good);

    Task task_;
    TrainingSettings settings_;
    BatchMaker training_;
    BatchMaker test_;
    std::int64_t stepsPerEpoch_;
    Batch firstBatch_;
    SessionOptions options_;
    std::map<std::vector<Extents>, StepPlan> plans_; ///< By the shapes of a batch.
    std::set<std::string> withoutGradient_;
    TrainingHistory history_;
    std::int64_t orderedEpoch_ = -1;
    SampleGroups order_;
    Checkpoint good_;
    Stopwatch sinceCopied_;
    std::int64_t copyingNs_ = 0;
    std::future<Batch> next_; ///< Last, since its thread reads the others until it is destroyed.
};

} // namespace ty
