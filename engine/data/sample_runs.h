#pragma once

#include "engine/data/batches.h"
#include "engine/data/inputs/feed.h"

namespace ty {

struct RunSample {
    std::string place; ///< Where a person finds it.
    Path name;         ///< Its file within the data's folder, or else its number.
};

/// One run of a model on real data.
struct SampleRun {
    NamedInputs inputs;
    std::vector<RunSample> samples;
    std::int64_t batch = 1; ///< A last one that is short is filled up with repeats.
};

/// Each is read when it is wanted.
struct SampleRuns {
    std::vector<std::size_t> countsBySize; ///< Runs of one size are together, the commonest first.
    std::function<SampleRun(std::size_t)> at;

    std::size_t size() const;
};

/// In batches of the model's own size, or else of `openBatch`.
SampleRuns runsOf(DataPart part, const std::vector<Node>& inputs, std::int64_t openBatch = 1);

/// On the samples that a graph's Inputs hold, or the values that are chosen for them.
SampleRuns runsOf(const Graph& graph, const InputChoices& choices);

/// Makes the first of the commonest size the Inputs' own samples, or for a whole run's input chooses that.
void takeSamples(Graph& graph, InputChoices& choices, const DataPart& part);

} // namespace ty
