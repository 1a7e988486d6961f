#pragma once

#include "engine/debug/capture.h"
#include "engine/profile/node_timings.h"

namespace ty::ui {

/// The worker's results for the current graph. An edit clears them.
struct LiveResults {
    std::optional<PlanFacts> plan;
    std::string error;
    std::optional<NodeId> blamed;

    Profile profile; ///< Only of the runs within the store's range of sizes, if it has one.
    std::optional<Profile> unfilteredProfile; ///< Set while `profile` covers only a range of sizes.
    NodeTimings timings;
    std::int64_t disturbedRuns = 0; ///< Runs whose times were discarded because they overlapped user input.

    std::optional<Capture> capture;
    std::set<NodeId> skippedNodes; ///< The nodes that did not run for the captured sample.
    std::set<Value> deadValues;

    const Profile& wholeProfile() const { return unfilteredProfile ? *unfilteredProfile : profile; }

    /// Null unless the run is paused in the debugger.
    const Pause* pause() const { return capture && capture->pause ? &*capture->pause : nullptr; }

    void setProfile(Profile latest, const Graph& graph, const std::optional<Ceilings>& ceilings);
    void setCapture(Capture latest, const Graph& graph, const Analysis& analysis);

    /// The editor's diagnostics, and those that showed only at concrete shapes or in a run. Errors first.
    std::vector<Diagnostic> problems(const Graph& graph, const Analysis& analysis) const;
};

} // namespace ty::ui
