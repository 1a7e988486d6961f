#pragma once

#include "engine/data/batches.h"
#include "engine/data/inputs/feed.h"

namespace ty {

struct RunSample {
    std::string place;       ///< The sample's location, for messages.
    Path name;               ///< Its file within the data's folder, or else its number.
    std::int64_t index = -1; ///< In the data's columns. −1 if it is from no data set.
};

/// One run of a model on real data.
struct SampleRun {
    NamedInputs inputs;
    std::vector<RunSample> samples;
    std::int64_t batch = 1; ///< The batch size. A short final batch is filled with repeated samples.
    Padding padding;        ///< Counted only by runsForTiming(). It leaves out the repeated samples.
};

/// The runs that cover a data set, in its own order. Each run's inputs are read on demand.
struct SampleRuns {
    std::size_t count = 0;
    std::function<SampleRun(std::size_t)> at;
    bool hasMixedSizes = false; ///< Whether the samples differ in shape.

    std::size_t size() const { return count; }
};

/// Uses the model's fixed batch size, or `openBatch` if its batch is open. Only samples of one shape
/// share a batch, so nothing is padded.
SampleRuns runsOf(DataPart part, const std::vector<Node>& inputs, std::int64_t openBatch = 1);

/// As runsOf(), but a batch takes consecutive samples of any sizes, padded with zeros to the longest. Zeros
/// may change a model's answers, so these runs are only for timing.
SampleRuns runsForTiming(DataPart part, const std::vector<Node>& inputs, std::int64_t openBatch = 1);

/// Uses the samples stored in the graph's Inputs, or else the values that makeFeed() chooses.
SampleRuns runsOf(const Graph& graph, const InputChoices& choices);

/// Stores the first samples of the commonest shape on the graph's Inputs. If a sample is a whole run's input,
/// it goes into `choices` instead.
void takeSamples(Graph& graph, InputChoices& choices, const DataPart& part);

} // namespace ty
