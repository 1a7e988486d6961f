#pragma once

#include "engine/answers/answer.h"
#include "engine/core/os/files.h"
#include "engine/debug/stepping.h"
#include "engine/debug/watch.h"
#include "engine/model/data_reference.h"
#include "engine/session/session.h"

/// The settings and requests of a live run, and the results that a live run or a recording provides.
namespace ty {

struct LiveSettings {
    RunSettings run;
    DimSizes dims; ///< Dimensions that the graph does not have are ignored.
    /// Each run also computes the gradients of the trainable weights, or of the inputs if there are none.
    bool timesBackward = false;
    /// Incrementing this discards the running statistics that runs in the training phase have gathered.
    std::int64_t statisticsResets = 0;
    /// The data set to cycle through, on the worker's machine. If it is empty, the Inputs supply the samples.
    DataReference data;
    /// The samples to hold, by their numbers in the data. If it is empty, they are spread over all of it.
    std::vector<std::int64_t> chosenSamples;
    NamedInputs givenInputs;      ///< If there are any, they are the only sample.
    std::int64_t dataReloads = 0; ///< Incrementing this reads the data again.
    bool operator==(const LiveSettings&) const = default;
};

/// Asks for an extra, untimed run that captures the values of one sample.
struct CaptureRequest {
    std::int64_t sample = 0;
    std::vector<Watch> watches;
    std::vector<NodeId> thumbnails;      ///< The nodes whose results are wanted as small pictures.
    std::optional<StepRequest> stepping; ///< Where to pause the run. Later nodes have no value yet.
    bool operator==(const CaptureRequest&) const = default;
};

struct OutputSummary {
    NodeId node{};
    std::string problem; ///< Why there is no value, if there is none.
    std::int64_t size = 0;
    std::int64_t largestAt = -1;
    double largest = 0;
    std::string text; ///< Set for a single integer or bool, or for an output that is not numeric.
    std::int64_t nans = 0;
};

struct Thumbnail {
    NodeId node{};
    Tensor planes;         ///< f32, of shape [1 or 3, height, width].
    bool isSigned = false; ///< The planes hold signed activations, not pixels.
};

/// Describes one sample of a data set. It is empty for runs that are not on one.
struct SampleFacts {
    std::string name; ///< Its file within the data's folder, or its number.
    InputShapes shapes;
    /// The plan's steps at this sample's sizes. Empty if all samples have the same sizes, and in a paused
    /// run.
    std::vector<StepInfo> steps;
};

/// One sample of a data set, as the window previews it.
struct SampleCard {
    std::int64_t index = 0; ///< In a live run, the number of its run. Otherwise its number in the data.
    std::string place;
    std::string label;
    std::optional<Tensor> picture; ///< As thumbnailOf() gives it.
    std::string text;              ///< The start of a sample that is text.
};

/// What the model makes of one run's sample.
struct SampleOutcome {
    std::string label;
    std::string answer;          ///< Empty if the model's result has no name.
    std::optional<bool> isRight; ///< Empty without a label of a class.
    std::vector<Branch> branches;
    std::int64_t latencyNs = 0;
};

struct Capture {
    CaptureRequest request;
    /// The steps and branches that the sample takes in the timed plan. The times in it are not meaningful.
    RunTrace path;
    std::vector<OutputSummary> outputs;
    /// The requested thumbnails, and one for each Input that stores pictures.
    std::vector<Thumbnail> thumbnails;
    std::vector<WatchResult> watchResults; ///< One for each watch.
    std::optional<Pause> pause;
    SampleFacts sampleFacts;
    Texts tokens; ///< The text of each of the sample's tokens, for a model with a tokenizer.
    std::vector<Answer> answers;
    std::optional<Tensor> photo; ///< What the model got, as RGB pixels, if an answer is drawn on that.
};

/// Describes the compiled plan of a live run, for the views.
struct PlanFacts {
    std::vector<StepInfo> steps;
    std::vector<Diagnostic> diagnostics; ///< Found with all shapes concrete.
    Assumptions assumptions;
    std::int64_t sampleCount = 1;
    RunConditions conditions;
    /// Primitives created for this plan, not counting those found in the cache.
    std::int64_t primitivesCreated = 0;
    /// Runs in the training phase have changed the running statistics, which therefore differ from the
    /// document's.
    bool hasOwnStatistics = false;
    std::string whyNoBackward; ///< Why only the forward pass is timed, though both were asked for.
    StreamSizes sizes;
    /// For each run on a data set, the number of its first sample in that data.
    std::vector<std::int64_t> sampleNumbers;
};

} // namespace ty
