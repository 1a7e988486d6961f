#pragma once

#include "engine/session/session.h"
#include "engine/session/stepping.h"
#include "engine/session/watch.h"

/// What the window and its worker say to each other. They take turns: the window asks, the worker works
/// for a moment and answers, and the window draws before it asks again. So neither disturbs the other.
namespace ty {

struct LiveSettings {
    RunSettings run;
    DimSizes dims;              ///< Those that the graph does not have are ignored.
    bool timesBackward = false; ///< Each run also gives the gradients of the weights, or else of the inputs.
    std::int64_t statisticsResets = 0; ///< Raising it drops what training runs have gathered.
    bool operator==(const LiveSettings&) const = default;
};

/// A run apart from the timed ones, which shows what one sample does.
struct CaptureRequest {
    std::int64_t sample = 0;
    std::vector<Watch> watches;
    std::vector<NodeId> thumbnails;      ///< The nodes whose results are wanted as small pictures.
    std::optional<StepRequest> stepping; ///< The run stops there, and what lies beyond has no value yet.
    bool operator==(const CaptureRequest&) const = default;
};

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
};

struct OutputGlance {
    NodeId node{};
    std::string problem; ///< Why there is no value, if there is none.
    std::int64_t size = 0;
    std::int64_t largestAt = -1;
    double largest = 0;
    std::string text; ///< Of one value, or of what is no tensor of numbers.
    std::int64_t nans = 0;
};

struct Thumbnail {
    NodeId node{};
    Tensor planes;         ///< f32: one or three, by height and width.
    bool isSigned = false; ///< Values about zero, rather than a picture.
};

struct Capture {
    CaptureRequest request;
    RunTrace path; ///< The steps and branches that the sample takes in the timed plan. Its times count for
                   ///< nothing.
    std::vector<OutputGlance> outputs;
    std::vector<Thumbnail> thumbnails; ///< Those asked for, and the inputs that are stored pictures.
    std::vector<Sight> sights;         ///< One for each watch.
    std::optional<Halt> halt;
};

struct PlanFacts {
    std::vector<StepInfo> steps;
    std::vector<Diagnostic> diagnostics; ///< At the concrete shapes.
    Assumptions assumptions;
    std::int64_t sampleCount = 1;
    RunConditions conditions;
    std::int64_t primitivesCreated = 0; ///< For this plan, rather than found in the cache.
    bool hasOwnStatistics = false;      ///< Training runs have moved them away from the document's.
    std::string whyNoBackward;          ///< Why only the forward pass is timed, though both were asked for.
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
};

} // namespace ty
