#pragma once

#include "engine/core/process_limits.h"
#include "engine/profile/report.h"
#include "engine/session/feed.h"
#include "engine/session/lookup.h"

namespace ty {

enum class BackendKind : std::uint8_t {
    OneDnn,    ///< Folded and fused, on oneDNN wherever it has a primitive.
    Reference, ///< Node by node on portable kernels. It judges the other.
};

struct RunSettings {
    BackendKind backend = BackendKind::OneDnn;
    int threads = 0; ///< 0 means defaultThreads().
    Phase phase = Phase::Inference;
    Optimisations optimisations;
    Precision precision = Precision::F32; ///< Training, gradients and the reference back end stay in f32.
    bool operator==(const RunSettings&) const = default;
};

Machine describeMachine();

struct SessionOptions {
    RunSettings settings;
    InputChoices inputs;
    std::vector<Value> taps; ///< Inner values to append to the outputs. In a Loop, it is their last.
    std::optional<GradientRequest> gradients; ///< Appended after those.

    /// Each run applies those gradients, which are of f32 weights, to the training state's copies. Only their
    /// squared norm is appended.
    bool updatesWeights = false;

    /// Runs every valid node and leaves out the rest. Otherwise only what the outputs need runs, and
    /// an error in that is thrown.
    bool asFarAsValid = false;

    /// Nothing is folded or fused, so an observer of look() is shown every value, and every delta.
    bool isUnfused = false;

    /// Promises that the phase will not change. The session then keeps only the packed form of a weight.
    bool compilesOnce = false;

    /// Sessions that are given the same one share their primitives and packed weights.
    std::shared_ptr<Backend> sharedBackend;

    /// Sessions that are given the same one share the statistics that training runs gather.
    std::shared_ptr<TrainingState> sharedTraining;
};

/// A model compiled for its inputs, ready to run and to be measured. Errors are thrown as Error.
class Session {
public:
    struct Output {
        NodeId node{};
        std::string name;
        bool isGradient = false;
    };

    Session(Graph graph, const SessionOptions& options);

    /// Each phase is compiled at its first use. Inference is compiled again when training has changed the
    /// statistics, from the primitives that it has.
    void setPhase(Phase phase);

    /// In the training phase, it updates the session's statistics. The graph's own never change.
    void run(std::size_t sample = 0, RunTrace* trace = nullptr);

    /// On other values of the same types, for every Input that the feed has.
    void run(const InputValues& inputs, RunTrace* trace = nullptr);

    /// A run that changes no statistics, and draws the same dropout masks each time for one sample.
    /// If the observer interrupts it, there are no outputs.
    void look(std::size_t sample, RunTrace* trace = nullptr, RunObserver* observer = nullptr);
    void look(const InputValues& inputs, RunObserver& observer);

    /// What an observer knows one of the graph's values as. Only a Module's outputs go by another name.
    Value observedAs(Value value) const { return moved_.contains(value) ? moved_.at(value) : value; }
    const DeltaTrail& deltaTrail() const { return current().trail; }

    /// In order; then the taps, and then the gradients.
    const std::vector<Output>& outputs() const { return current().outputs; }

    /// Of the latest run. Throws for an output that it left dead.
    Tensor output(std::size_t index) const;
    std::optional<Tensor> findOutput(std::size_t index) const;

    /// Runs at least once, and until the time is spent. conditions() reports it.
    void warmUp(std::int64_t budgetNs);

    /// Alternates runs without and with step timers, from one call to the next too, stepping through the
    /// samples until there are `runs` in all or the time is spent. There is at least one.
    Samples measure(std::int64_t runs, std::int64_t budgetNs);

    /// One run of each kind on each of these, which have the types of the feed's samples.
    Samples measureEach(std::vector<InputValues> inputs);

    /// One run of each kind on this sample, after one that wakes the threads and fills the caches.
    Samples measureOnce(std::size_t sample);

    /// For runs that must not be repeated, as training's are. They alternate like those of measure(). The
    /// first is the warm-up, and neither it nor one that had to compile is added.
    void runMeasured(const InputValues& inputs, Samples& samples);

    /// Warms up and measures. Each limit applies if it is positive.
    ProfileReport profile(std::int64_t runs, double seconds);

    /// The one that the latest run took, whether or not it ended.
    std::size_t latestSample() const { return latestSample_; }

    const Plan& plan() const { return *current().plan; }
    const Feed& feed() const { return feed_; }
    RunConditions conditions() const;
    const TrainingState& training() const { return *training_; }

    /// Empty unless the gradients that were asked for are sure to be zero.
    const std::string& gradientWarning() const { return gradientWarning_; }

    /// What is wrong with the graph at these concrete shapes.
    const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

private:
    struct Compiled {
        std::shared_ptr<PlanContext> context;
        std::unique_ptr<Plan> plan;
        std::vector<Output> outputs;
        std::int64_t compileNs = 0;
        std::uint64_t statisticUpdates = 0; ///< As of compiling.
        DeltaTrail trail;
    };

    const Compiled& current() const { return compiled_.at(settings_.phase); }
    template <class Action>
    void namingAssumedLengths(const Action& action);
    void adoptGradientRequest(GradientRequest request);
    void dropWhatCannotRun(bool asFarAsValid);
    Compiled compile();
    Precision precision() const;
    void runFrozen(const InputValues& inputs, std::uint64_t draws, RunTrace* trace, RunObserver* observer);
    std::int64_t timeRun(std::size_t sample, RunTrace* trace, Samples& samples);
    void addPlainRun(std::size_t sample, Samples& samples);
    void addTimedRun(std::size_t sample, Samples& samples);

    RunSettings settings_;
    bool isUnfused_;
    bool updatesWeights_;
    bool compilesOnce_;
    std::map<Value, Value> moved_; ///< Where the outputs of Modules are, now that those are inlined.
    Graph graph_;                  ///< Without Modules or errors, and in no phase yet.
    std::map<NodeId, std::string> names_;
    std::optional<GradientRequest> gradients_;
    Texts gradientNames_;
    std::string gradientWarning_;
    Feed feed_;
    std::vector<Diagnostic> diagnostics_;
    std::shared_ptr<Backend> backend_;
    std::shared_ptr<TrainingState> training_;
    std::map<Phase, Compiled> compiled_;
    std::size_t latestSample_ = 0;
    std::size_t measuredRuns_ = 0;
    std::int64_t warmUpRuns_ = 0;
    std::int64_t warmUpNs_ = 0;
    RunTrace trace_; ///< Reused, so that it never grows while the clock runs.
};

} // namespace ty
