#pragma once

#include "engine/session/session.h"

namespace ty {

/// What a training step would compute: the gradient of each trainable weight. Without any, or if
/// `withInputs`, that of each float input too.
GradientRequest everyGradient(const Graph& graph, const Objective& objective, bool withInputs);

/// The plans in which every value of a graph exists. They are never timed, so looking changes no figure.
/// Each is compiled at its first use. Throws Error.
class UnfusedRuns {
public:
    UnfusedRuns(Graph graph, SessionOptions options);

    const Graph& graph() const { return graph_; }
    const SessionOptions& options() const { return options_; }
    void setPhase(Phase phase) { options_.settings.phase = phase; }

    Session& forward();

    /// By default it differentiates the first output's sum, or its largest element where the sum is constant.
    Session& withBackward(const std::optional<Objective>& objective);

private:
    Session& ready(std::unique_ptr<Session>& session, std::optional<GradientRequest> gradients);

    Graph graph_;
    SessionOptions options_;
    std::unique_ptr<Session> forward_;
    std::unique_ptr<Session> backward_;
    Objective objective_; ///< Of backward_.
};

} // namespace ty
