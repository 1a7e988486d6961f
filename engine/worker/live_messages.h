#pragma once

#include "engine/debug/capture.h"
#include "engine/profile/roofline.h"

/// A live run proceeds in time slices. The window sends a request, the worker works briefly and replies, and
/// the window draws before it asks again. Drawing therefore does not disturb the measurements.
namespace ty {

struct LiveRequest {
    std::optional<Graph> graph; ///< Sent when the graph or the settings have changed. It replaces the plan.
    LiveSettings settings;
    std::int64_t maxRuns = 0; ///< Counts runs with and without step timers together. 0 measures nothing.
    /// Measures one run with step timers and one without, on the sample that `capture` names.
    bool timesCapturedSample = false;
    std::int64_t budgetNs = 0;
    std::optional<CaptureRequest> capture;
    /// Asks for each watched tensor in full. Nothing is then measured, searched or captured.
    std::optional<CaptureRequest> fetch;
    /// The search continues through later samples while the budget lasts.
    std::optional<BreakpointSearch> search;
    bool measuresCeilings = false;
    std::vector<std::int64_t> cards; ///< The runs of a data set that are wanted as cards.
    /// Asks for the outcomes of a data set's runs from this one on, while the budget lasts.
    std::optional<std::int64_t> firstOutcome;
};

struct LiveReply {
    std::string error; ///< Why compiling or running failed. Until the next graph, only captures work.
    std::optional<NodeId> blamed; ///< The node that caused the error.
    std::int64_t failedSample = 0;
    std::optional<PlanFacts> plan; ///< Sent when the plan is new or has changed.
    Samples samples;
    std::optional<Capture> capture;
    /// An entry is empty if its value was dead, or cannot be computed.
    std::vector<std::optional<Tensor>> fetched;
    std::optional<BreakpointHit> hit;
    std::int64_t searchedSamples = 0;
    std::optional<Ceilings> ceilings;
    std::vector<SampleCard> cards;
    std::vector<SampleOutcome> outcomes;
};

} // namespace ty
