#pragma once

#include "engine/train/preparation.h"
#include "engine/train/trainer.h"

/// The turns of a worker that trains.
namespace ty {

enum class TrainingJob : std::uint8_t { Preview, Measure, Evaluate, Train };

struct TrainingOrder {
    TrainingJob job = TrainingJob::Preview;
    std::string data;
    DataChoices choices;
    TrainingSettings settings;
};

struct TrainingRequest {
    std::optional<TrainingOrder> order; ///< Comes with a graph, and starts afresh.
    bool learns = false;                ///< For as long as the turn's budget lasts.
    double rate = 0;
    bool wantsWeights = false;       ///< They also come after each epoch, and when training fails.
    std::vector<std::int64_t> shown; ///< Samples of the part that is tested.
    bool wantsPlan = false;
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
