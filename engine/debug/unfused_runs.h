#pragma once

#include "engine/session/session.h"

namespace ty {

/// Requests the gradient of each trainable weight, as a training step does. If there is no such weight, or if
/// `withInputs`, it also requests the gradient of each float input.
GradientRequest everyGradient(const Graph& graph, const Objective& objective, bool withInputs);

/// Holds the unfused sessions, in which every value of a graph can be inspected. They are never timed, so
/// inspecting does not affect the profile. Each session is compiled at its first use. Throws Error.
class UnfusedRuns {
public:
    UnfusedRuns(Graph graph, SessionOptions options);

    const Graph& graph() const { return graph_; }
    const SessionOptions& options() const { return options_; }
    void setPhase(Phase phase) { options_.settings.phase = phase; }

    Session& forward();

    /// Without an `objective`, it differentiates the first output's sum, or that output's largest element if
    /// the sum is constant, as after a softmax.
    Session& withBackward(const std::optional<Objective>& objective);

private:
    Session& ready(std::unique_ptr<Session>& session, std::optional<GradientRequest> gradients);

    Graph graph_;
    SessionOptions options_;
    std::unique_ptr<Session> forward_;
    std::unique_ptr<Session> backward_;
    Objective objective_; ///< The objective that backward_ was compiled for.
};

} // namespace ty
