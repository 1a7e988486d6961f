#pragma once

#include "engine/core/progress.h"
#include "engine/data/sample_runs.h"
#include "engine/session/session.h"

namespace ty {

struct ProfileBudget {
    /// If positive, this many runs are spread over the data, with at least one for each input size.
    std::int64_t runs = 0;
    /// Otherwise the whole data set is run as often as fits in this time, and at least once.
    double seconds = 0;
};

/// Times a model on a data set. `compiled` is used for the commonest input size if it fits that size, and
/// `open` compiles the model for any other. Each step gets one row for all sizes, with the FLOPs and bytes of
/// its median run.
ProfileReport profileData(Session& compiled, const std::function<Session(const NamedInputs&)>& open,
                          const Graph& graph, const SampleRuns& data, const ProfileBudget& budget,
                          const Progress& progress);

} // namespace ty
