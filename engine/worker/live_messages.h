#pragma once

#include "engine/debug/capture.h"
#include "engine/profile/roofline.h"

/// A live run goes in time slices. The window asks, the worker works for a moment and answers, and the window
/// draws before it asks again. So neither disturbs the other.
namespace ty {

struct LiveRequest {
    std::optional<Graph> graph; ///< Sent when it or the settings changed. It replaces the plan.
    LiveSettings settings;
    std::int64_t maxRuns = 0;         ///< Of both kinds together; 0 measures nothing.
    bool timesCapturedSample = false; ///< Measures one run of each kind, on the sample that `capture` names.
    std::int64_t budgetNs = 0;
    std::optional<CaptureRequest> capture;
    std::optional<CaptureRequest> fetch; ///< Asks for the whole of each watched tensor, in place of all else.
    std::optional<BreakpointSearch> search; ///< Goes on through later samples while the budget lasts.
    bool measuresCeilings = false;
};

struct LiveReply {
    std::string error; ///< Why compiling or running failed. Until the next graph, only captures work.
    std::optional<NodeId> blamed; ///< The node that the error starts with.
    std::int64_t failedSample = 0;
    std::optional<PlanFacts> plan; ///< Sent when the plan is new or has grown.
    Samples samples;
    std::optional<Capture> capture;
    std::vector<std::optional<Tensor>> fetched; ///< Each is empty if it was dead, or cannot be computed.
    std::optional<BreakpointHit> hit;
    std::int64_t searchedSamples = 0;
    std::optional<Ceilings> ceilings;
};

} // namespace ty
