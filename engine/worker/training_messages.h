#pragma once

#include "engine/train/preparation.h"
#include "engine/train/trainer.h"
#include "engine/worker/live_messages.h"

/// Training goes in time slices too, so that the window can steer it and look at it.
namespace ty {

enum class TrainingAction : std::uint8_t { Preview, Measure, Evaluate, Train };

struct TrainingOrder {
    TrainingAction job = TrainingAction::Preview;
    std::string data;
    DataChoices choices;
    TrainingSettings settings;
};

struct TrainingRequest {
    std::optional<TrainingOrder> order; ///< Comes with a graph, and starts afresh.
    std::optional<Graph> graph;
    bool learns = false; ///< For as long as the budget lasts.
    double rate = 0;
    bool wantsWeights = false;       ///< They also come after each epoch, and when training fails.
    std::vector<std::int64_t> shown; ///< Samples of the part that is tested.
    std::int64_t budgetNs = 0;

    // What the views of the live run want, which follow the training meanwhile. See LiveRequest.
    bool wantsPlan = false;
    std::optional<CaptureRequest> capture;
    std::optional<CaptureRequest> fetch;
    bool measuresCeilings = false;
};

struct SampleCard {
    std::string place;
    std::string label;
    std::optional<Tensor> picture; ///< As thumbnailOf() gives it.
};

struct DataSummary {
    std::int64_t trainingSamples = 0;
    std::int64_t testSamples = 0;
    DataNames names;
    Texts classes; ///< The data's, or else the model's.
    Texts remarks;
};

struct StepFigures {
    double loss = 0;
    std::optional<double> accuracy;
    std::int64_t samples = 1;
};

struct TrainingReply {
    LiveReply run;                   ///< For those views. It also holds the error, if there is one.
    std::optional<DataSummary> data; ///< In answer to an order.
    std::vector<SampleCard> cards;   ///< Those asked for, or the first few in answer to an order.
    std::vector<StepFigures> steps;  ///< Of this turn.
    std::int64_t stepsPerEpoch = 0;
    double secondsPerStep = 0;
    double samplesPerSecond = 0;
    std::map<std::string, double> gradientNorms; ///< By weight, in its latest update.
    Texts weightsWithoutGradient;                ///< In all steps so far.
    std::optional<Evaluation> test;
    std::int64_t stepsDone = 0;
    bool isDone = false;
    NamedTensors weights;
    std::vector<InputStatistics> statistics; ///< In answer to the order to measure.
};

} // namespace ty
