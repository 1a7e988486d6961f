#pragma once

#include "engine/session/turn.h"

namespace ty::ui {

/// A node's part in the plan.
struct NodeTiming {
    double medianNs = 0;   ///< Of the steps that it leads in one run, its reorders and its body's included.
    double backwardNs = 0; ///< The part of that which goes to gradients.
    double share = 0;
    std::int64_t reorders = 0;
    bool hasRun = false;
    bool isPortable = false;       ///< Its own work runs on a portable kernel, not on oneDNN.
    bool leads = false;            ///< False for a node that is fused into another's step.
    std::vector<NodeId> primitive; ///< The nodes that share one step with it, itself included.
};

/// What the worker has found out about the graph as it is now. An edit empties it.
struct LiveResults {
    std::optional<PlanFacts> plan;
    std::string error;
    std::optional<NodeId> blamed;

    Profile profile;
    std::map<NodeId, NodeTiming> timings;
    std::int64_t disturbedRuns = 0; ///< Left out, because the user was at work meanwhile.

    std::optional<Capture> capture;
    std::set<NodeId> skippedNodes; ///< For the captured sample.
    std::set<Value> deadValues;

    void setProfile(Profile latest, const Graph& graph);
    void setCapture(Capture latest, const Graph& graph, const Analysis& analysis);

    /// The editor's diagnostics, and those that showed only at concrete shapes or in a run. Errors first.
    std::vector<Diagnostic> problems(const Graph& graph, const Analysis& analysis) const;
};

} // namespace ty::ui
