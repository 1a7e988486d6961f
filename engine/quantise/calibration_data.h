#pragma once

#include "engine/data/sample_runs.h"

namespace ty {

/// Returns the inputs for at most `most` runs, drawn at random from a part of a data set.
std::vector<NamedInputs> calibrationRunsOf(DataPart part, const Graph& graph, std::size_t most);

/// Draws the runs evenly from the samples that the graph's Inputs store. Throws Error if an Input has none.
std::vector<NamedInputs> calibrationRunsOf(const Graph& graph, std::size_t most);

} // namespace ty
