#pragma once

#include "engine/session/capture.h"
#include "engine/worker/training_turn.h"

/// What the window and its worker say to each other. They take turns: the window asks, the worker works
/// for a moment and answers, and the window draws before it asks again. So neither disturbs the other.
namespace ty {

struct TurnRequest {
    std::optional<Graph> graph; ///< Sent when it or the settings changed. It replaces the plan.
    LiveSettings settings;
    std::int64_t maxRuns = 0;         ///< Of both kinds together; 0 measures nothing.
    bool timesCapturedSample = false; ///< Measures one run of each kind, on the sample that `capture` names.
    std::int64_t budgetNs = 0;
    std::optional<CaptureRequest> capture;
    std::optional<CaptureRequest> fetch; ///< Asks for the whole of each watched tensor, in place of all else.
    std::optional<BreakSearch> search;   ///< Goes on through later samples while the budget lasts.
    bool measuresCeilings = false;
    std::optional<TrainingRequest> training; ///< In place of the settings, the runs and the search.
};

struct TurnReply {
    std::string error; ///< Why compiling or running failed. Until the next graph, only captures work.
    std::optional<NodeId> blamed; ///< The node that the error starts with.
    std::int64_t failedSample = 0;
    std::optional<PlanFacts> plan; ///< Sent when the plan is new or has grown.
    Samples samples;
    std::optional<Capture> capture;
    std::vector<std::optional<Tensor>> fetched; ///< Each is empty if it was dead, or cannot be computed.
    std::optional<BreakHit> hit;
    std::int64_t searchedSamples = 0;
    std::optional<Ceilings> ceilings;
    std::optional<TrainingReply> training;
};

} // namespace ty
