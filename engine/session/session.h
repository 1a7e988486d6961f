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

    /// Runs on other values. `inputs` must cover every Input that the feed has, with the same types.
    void run(const InputValues& inputs, RunTrace* trace = nullptr);

    /// A run that changes no statistics, and draws the same dropout masks each time for one sample.
    /// If the observer interrupts it, there are no outputs.
    void inspect(std::size_t sample, RunTrace* trace = nullptr, RunObserver* observer = nullptr);
    void inspect(const InputValues& inputs, RunObserver& observer);

    /// The value under which an observer sees one of the graph's values. Only a Module's outputs differ.
    Value observedAs(Value value) const { return compiler_->inlined(value); }
    const GradientTrail& gradientTrail() const { return current().trail; }

    /// The model's Outputs in order, then the taps, and then the gradients.
    const std::vector<SessionOutput>& outputs() const { return current().outputs; }

    /// An output of the latest run. Throws Error if the output was dead.
    Tensor output(std::size_t index) const;
    std::optional<Tensor> findOutput(std::size_t index) const;

    /// The index of the sample that the latest run used, even if that run did not finish.
    std::size_t latestSample() const { return latestSample_; }

    const Plan& plan() const { return *current().plan; }
    const Feed& feed() const { return feed_; }
    const RunSettings& settings() const { return settings_; }
    const std::map<NodeId, std::string>& names() const { return compiler_->names(); }
    /// The warm-up figures are zero, since only a Profiler knows them.
    RunConditions conditions() const;
    /// This grows in a run that meets new shapes and so has to compile.
    std::int64_t compiledSegments() const { return current().context->compiledSegments; }
    const TrainingState& training() const { return *training_; }

    /// Empty unless the gradients that were asked for are sure to be zero.
    const std::string& gradientWarning() const { return compiler_->gradientWarning(); }

    /// What is wrong with the graph at these concrete shapes.
    const std::vector<Diagnostic>& diagnostics() const { return compiler_->diagnostics(); }

private:
    const CompiledPlan& current() const { return compiled_.at(settings_.phase); }
    template <class Action>
    void namingAssumedLengths(const Action& action);
    void runFrozen(const InputValues& inputs, std::uint64_t draws, RunTrace* trace, RunObserver* observer);

    RunSettings settings_;
    std::shared_ptr<TrainingState> training_;
    Feed feed_;
    std::unique_ptr<Compiler> compiler_;
    std::map<Phase, CompiledPlan> compiled_;
    std::size_t latestSample_ = 0;
};

} // namespace ty
