#pragma once

#include "engine/worker/live_data.h"

namespace ty {

/// Runs one of the data's runs twice: to see its answer and its branches, and then to time it.
SampleOutcome outcomeOfRun(const Graph& graph, Session& session, const LiveData& data, std::size_t run);

} // namespace ty
