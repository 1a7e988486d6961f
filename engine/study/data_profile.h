#pragma once

#include "engine/core/progress.h"
#include "engine/data/sample_runs.h"
#include "engine/session/session.h"

namespace ty {

struct ProfileBudget {
    std::int64_t runs =
        0;              ///< If positive, so many are spread over the data, with one at least for each size.
    double seconds = 0; ///< Otherwise it goes through all the data as often as fits in these, once at least.
};

/// Times a model on a data set. `compiled` serves for its commonest size if it fits that, and `open` compiles
/// the model for any other. A step has one row over all sizes, with the work that it does on the median
/// sample.
ProfileReport profileData(Session& compiled, const std::function<Session(const NamedInputs&)>& open,
                          const Graph& graph, const SampleRuns& data, const ProfileBudget& budget,
                          const Progress& progress);

} // namespace ty
