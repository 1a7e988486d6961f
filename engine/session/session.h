#pragma once

#include "engine/profile/profile_report.h"
#include "engine/session/compiler.h"

namespace ty {

/// A model that is compiled for its inputs, and runs on them. A Profiler times it. Errors are thrown as
/// Error.
class Session {
public:
    Session(Graph graph, const SessionOptions& options);

    /// Each phase is compiled at its first use. Inference is compiled again, reusing cached primitives, when
    /// training has changed the weights or running statistics.
    void setPhase(Phase phase);

    /// In the training phase, a run updates the session's running statistics. The graph's own never change.
    void run(std::size_t sample = 0, RunTrace* trace = nullptr);

    /// Runs on other values, which must cover every Input that the feed has, and be acceptable.
    void run(const InputValues& inputs, RunTrace* trace = nullptr);

    /// Whether the program suits these values: they have the feed's types, apart from the sizes that are
    /// open.
    bool accepts(const InputValues& inputs) const;

    /// A run that changes no statistics, and draws the same dropout masks each time for one sample.
    /// If the observer interrupts it, there are no outputs.
    void inspect(std::size_t sample, RunTrace* trace = nullptr, RunObserver* observer = nullptr);
    void inspect(const InputValues& inputs, RunObserver& observer, RunTrace* trace = nullptr);

    /// The value under which an observer sees one of the graph's values. Only a Module's outputs differ.
    Value observedAs(Value value) const { return compiler_->inlined(value); }
    const GradientTrail& gradientTrail() const { return current().compiled.trail; }

    /// The model's Outputs in order, then the taps, and then the gradients.
    const std::vector<SessionOutput>& outputs() const { return current().compiled.outputs; }

    /// An output of the latest run. Throws Error if the output was dead.
    Tensor output(std::size_t index) const;
    std::optional<Tensor> findOutput(std::size_t index) const;

    /// The index of the sample that the latest run used, even if that run did not finish.
    std::size_t latestSample() const { return latestSample_; }

    /// One row for each step, however many sizes it has met. Indices stay valid as the list grows.
    const std::vector<StepInfo>& steps() const { return context().steps(); }
    std::vector<StepInfo> stepsOfLatestRun() const { return context().stepsOfLatestRun(); }
    Route route() const { return context().route(); }
    PlanMemory memory() const { return context().memory(); }
    Bindings bindings() const { return context().shared().bindings; }
    /// This grows in a run that has to compile a Loop's body.
    std::int64_t compilations() const { return context().shared().compilations; }

    std::shared_ptr<const Program> program() const { return current().compiled.program; }
    const Context& context() const { return *current().context; }
    const Feed& feed() const { return feed_; }
    const RunSettings& settings() const { return settings_; }
    const std::map<NodeId, std::string>& names() const { return compiler_->names(); }
    /// The warm-up figures are zero, since only a Profiler knows them.
    RunConditions conditions() const;

    const TrainingState& training() const { return *training_; }

    /// Empty unless the gradients that were asked for are sure to be zero.
    const std::string& gradientWarning() const { return compiler_->gradientWarning(); }

    /// What is wrong with the graph at the sizes that it was compiled for.
    const std::vector<Diagnostic>& diagnostics() const { return compiler_->diagnostics(); }

private:
    struct PhaseState {
        CompiledProgram compiled;
        std::unique_ptr<Context> context;
    };

    const PhaseState& current() const { return compiled_.at(settings_.phase); }
    template <class Action>
    void namingAssumedLengths(const Action& action);
    void runFrozen(const InputValues& inputs, std::uint64_t draws, RunTrace* trace, RunObserver* observer);

    RunSettings settings_;
    bool sharesProgram_;
    std::size_t planCacheBytes_;
    std::shared_ptr<TrainingState> training_;
    Feed feed_;
    std::unique_ptr<Compiler> compiler_;
    std::map<Phase, PhaseState> compiled_;
    std::size_t latestSample_ = 0;
};

} // namespace ty
