#pragma once

#include "engine/data/sample_runs.h"

namespace ty {

/// At most `most` runs' inputs, drawn from all over a part of a data set.
std::vector<NamedInputs> calibrationRunsOf(DataPart part, const Graph& graph, std::size_t most);

/// The same from the samples that the graph's Inputs hold. Throws Error if one holds none.
std::vector<NamedInputs> calibrationRunsOf(const Graph& graph, std::size_t most);

} // namespace ty
