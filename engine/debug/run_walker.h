#pragma once

#include "engine/debug/run_progress.h"
#include "engine/debug/stepping.h"
#include "engine/session/session.h"

namespace ty {

/// Something that a run has just done. In the backward pass, a node's deltas come one by one, at one place.
struct Visit {
    RunPosition position;
    std::vector<NodeId> nodes;
    std::optional<std::int64_t> step;       ///< Of a primitive.
    std::span<const ObservedValue> results; ///< Of a node.
    const GradientMark* gradient = nullptr; ///< What the one result is, in the backward pass.
};

/// Runs a sample, and numbers the places that it passes.
class RunWalker final : private RunObserver {
public:
    /// Returns whether to go on. If not, the walk ends as though that visit had not happened.
    using Visitor = std::function<bool(const Visit&)>;

    /// For nodes, `session` is an unfused one of `graph`.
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
    std::vector<Branch> branches_; ///< Of the accepted visits.
    std::int64_t forwardVisits_ = 0;
    std::int64_t backwardVisits_ = 0;
    std::optional<GradientMark> latestGradient_;
    RunProgress progress_;
    std::vector<NodeId> begunIterations_; ///< They count only once a visit in them is accepted.
};

} // namespace ty
