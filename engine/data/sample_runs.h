#pragma once

#include "engine/data/batches.h"
#include "engine/data/inputs/feed.h"

namespace ty {

struct RunSample {
    std::string place; ///< The sample's location, for messages.
    Path name;         ///< Its file within the data's folder, or else its number.
};

/// One run of a model on real data.
struct SampleRun {
    NamedInputs inputs;
    std::vector<RunSample> samples;
    std::int64_t batch = 1; ///< The batch size. A short final batch is padded with repeated samples.
};

/// The runs that cover a data set. Each run's inputs are read on demand.
struct SampleRuns {
    /// The number of runs of each input shape. Runs are ordered by shape, the commonest first.
    std::vector<std::size_t> countsBySize;
    std::function<SampleRun(std::size_t)> at;

    std::size_t size() const;
};

/// Uses the model's fixed batch size, or `openBatch` if its batch is open.
SampleRuns runsOf(DataPart part, const std::vector<Node>& inputs, std::int64_t openBatch = 1);

/// Uses the samples stored in the graph's Inputs, or else the values that makeFeed() chooses.
SampleRuns runsOf(const Graph& graph, const InputChoices& choices);

/// Stores the first samples of the commonest shape on the graph's Inputs. If a sample is a whole run's input,
/// it goes into `choices` instead.
void takeSamples(Graph& graph, InputChoices& choices, const DataPart& part);

} // namespace ty
