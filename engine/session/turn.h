#pragma once

#include "engine/profile/tensor_digest.h"
#include "engine/session/session.h"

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
    Source watched; ///< A value, a weight or nothing.
    DigestWindow window;
    std::optional<Objective> gradientOf; ///< Shows its gradient with respect to what is watched instead.
    bool operator==(const CaptureRequest&) const = default;
};

struct TurnRequest {
    std::optional<Graph> graph; ///< Sent when it or the settings changed. It replaces the plan.
    LiveSettings settings;
    std::int64_t maxRuns = 0;         ///< Of each kind; 0 measures nothing.
    bool timesCapturedSample = false; ///< Measures one run, on the sample that `capture` names.
    std::int64_t budgetNs = 0;
    std::optional<CaptureRequest> capture;
    std::optional<CaptureRequest> fetch; ///< Asks for the whole of a watched tensor, in place of all else.
};

struct OutputGlance {
    NodeId node{};
    std::string problem; ///< Why there is no value, if there is none.
    std::int64_t size = 0;
    std::int64_t largestAt = -1;
    double largest = 0;
    std::string text; ///< Of one value, or of what is no tensor of numbers.
};

struct Thumbnail {
    NodeId node{};
    Tensor planes; ///< One or three, as TensorDigest::maps.
};

struct Capture {
    CaptureRequest request;
    RunTrace path; ///< The steps and branches that the sample takes in the timed plan. Its times count for
                   ///< nothing.
    std::vector<OutputGlance> outputs;
    std::vector<Thumbnail> thumbnails;   ///< Of the inputs that are stored pictures.
    std::optional<TensorDigest> watched; ///< Empty when the value was dead, or cannot be computed.
    std::string remark;                  ///< Why it cannot, or what to beware of in a gradient.
};

struct PlanFacts {
    std::vector<StepInfo> steps;
    std::vector<Diagnostic> diagnostics; ///< At the concrete shapes.
    Assumptions assumptions;
    std::int64_t sampleCount = 1;
    std::int64_t compileNs = 0;
    std::int64_t peakBytes = 0;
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
    std::optional<Tensor> fetched; ///< Empty when the value was dead, or cannot be computed.
};

} // namespace ty
