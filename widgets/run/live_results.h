#pragma once

#include "engine/debug/capture.h"
#include "engine/profile/node_timings.h"

namespace ty::ui {

/// What the worker has found out about the graph as it is now. An edit empties it.
struct LiveResults {
    std::optional<PlanFacts> plan;
    std::string error;
    std::optional<NodeId> blamed;

    Profile profile;
    NodeTimings timings;
    std::int64_t disturbedRuns = 0; ///< Left out, because the user was at work meanwhile.

    std::optional<Capture> capture;
    std::set<NodeId> skippedNodes; ///< For the captured sample.
    std::set<Value> deadValues;

    /// Null unless a stepped run stands still.
    const Pause* pause() const { return capture && capture->pause ? &*capture->pause : nullptr; }

    void setProfile(Profile latest, const Graph& graph, const std::optional<Ceilings>& ceilings);
    void setCapture(Capture latest, const Graph& graph, const Analysis& analysis);

    /// The editor's diagnostics, and those that showed only at concrete shapes or in a run. Errors first.
    std::vector<Diagnostic> problems(const Graph& graph, const Analysis& analysis) const;
};

} // namespace ty::ui
