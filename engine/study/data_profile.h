#pragma once

#include "engine/core/progress.h"
#include "engine/data/sample_runs.h"
#include "engine/session/session.h"

namespace ty {

struct ProfileBudget {
    /// If positive, this many runs are spread over the data, with at least one for each set of sizes.
    std::int64_t runs = 0;
    /// Otherwise the whole data set is run as often as fits in this time, and at least once.
    double seconds = 0;
};

/// Times a model on a data set: one cold pass, and then the runs that `budget` asks for, all in the data's
/// order. `graph` supplies the names of the Inputs. The session's feed must be the data's first run
/// alone, and its sizes must be open if the data's are mixed.
ProfileReport profileData(Session& session, const Graph& graph, const SampleRuns& data,
                          const ProfileBudget& budget, const Progress& progress);

/// The first runs of the data, as many as profileData() would hold in memory at once.
std::vector<InputValues> leadingRuns(const Session& session, const Graph& graph, const SampleRuns& data);

} // namespace ty
