#pragma once

#include "engine/debug/stepping.h"
#include "engine/debug/watch.h"
#include "engine/session/session.h"

/// What a live run is asked for, and what it and a recording tell.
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

struct OutputSummary {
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
    std::vector<OutputSummary> outputs;
    std::vector<Thumbnail> thumbnails;     ///< Those asked for, and the inputs that are stored pictures.
    std::vector<WatchResult> watchResults; ///< One for each watch.
    std::optional<Pause> pause;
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

} // namespace ty
