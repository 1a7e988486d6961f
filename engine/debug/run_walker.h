#pragma once

#include "engine/debug/run_progress.h"
#include "engine/debug/stepping.h"
#include "engine/session/session.h"

namespace ty {

/// A step or node that a run has just executed. In the backward pass, each gradient of a node is a separate
/// visit, and those visits share one position.
struct Visit {
    RunPosition position;
    std::vector<NodeId> nodes;
    std::optional<std::int64_t> step;       ///< The plan's step, when stepping by primitives.
    std::span<const ObservedValue> results; ///< The node's results, when stepping by nodes.
    /// In the backward pass, says which gradient the single result is.
    const GradientMark* gradient = nullptr;
};

/// Runs a sample and reports each step or node to a visitor, with its position in the run.
class RunWalker final : private RunObserver {
public:
    /// Returns whether to continue. On false, the walk ends as though that visit had not happened.
    using Visitor = std::function<bool(const Visit&)>;

    /// With StepUnit::Node, `session` must be an unfused session of `graph`.
    RunWalker(const Graph& graph, Session& session, StepUnit unit)
        : graph_(graph), session_(session), unit_(unit) {}

    /// Throws Error when the run fails.
    void run(std::int64_t sample, const Visitor& visitor);

    RunProgress progress() const;
    const std::vector<Branch>& branches() const { return branches_; }

private:
    void stepped(std::int64_t step) override;
    void iterationBegan(NodeId loop) override;
    void computed(NodeId node, std::span<const ObservedValue> results) override;
    void offer(const Visit& visit);
    void addSteplessNodes(RunProgress& progress) const;

    const Graph& graph_;
    Session& session_;
    StepUnit unit_;
    const Visitor* visitor_ = nullptr;
    RunTrace trace_;
    std::vector<Branch> branches_; ///< The branches taken up to the last accepted visit.
    std::int64_t forwardVisits_ = 0;
    std::int64_t backwardVisits_ = 0;
    std::optional<GradientMark> latestGradient_;
    RunProgress progress_;
    /// Loops whose new iteration is counted only once a visit in it is accepted.
    std::vector<NodeId> begunIterations_;
};

} // namespace ty
