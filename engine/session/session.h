#pragma once

#include "engine/profile/profile_report.h"
#include "engine/session/compiler.h"

namespace ty {

/// A model that is compiled for its inputs, and runs on them. A Profiler times it. Errors are thrown as
/// Error.
class Session {
public:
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
    void inspect(std::size_t sample, RunTrace* trace = nullptr, RunObserver* observer = nullptr);
    void inspect(const InputValues& inputs, RunObserver& observer);

    /// What an observer knows one of the graph's values as. Only a Module's outputs go by another name.
    Value observedAs(Value value) const { return compiler_->inlined(value); }
    const GradientTrail& gradientTrail() const { return current().trail; }

    /// In order; then the taps, and then the gradients.
    const std::vector<SessionOutput>& outputs() const { return current().outputs; }

    /// Of the latest run. Throws for an output that it left dead.
    Tensor output(std::size_t index) const;
    std::optional<Tensor> findOutput(std::size_t index) const;

    /// The one that the latest run took, whether or not it ended.
    std::size_t latestSample() const { return latestSample_; }

    const Plan& plan() const { return *current().plan; }
    const Feed& feed() const { return feed_; }
    const RunSettings& settings() const { return settings_; }
    const std::map<NodeId, std::string>& names() const { return compiler_->names(); }
    /// With no warm-up, which only a Profiler knows of.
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
