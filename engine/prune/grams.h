#pragma once

#include "engine/data/sample_runs.h"
#include "engine/prune/coupling.h"
#include "engine/prune/matrices.h"
#include "engine/session/session_options.h"

namespace ty {

/// The mean products of a value's channels with each other. They tell how well some channels predict the
/// rest.
struct Gram {
    /// Of a longer axis only the squares are kept, since the cost grows with the cube.
    static constexpr std::int64_t mostChannels = 6'144;

    Eigen::VectorXf squares;
    FloatMatrix products; ///< Its diagonal is raised the more, the fewer rows were seen, against overfitting.
};

using Grams = std::map<ChannelAxis, Gram>;

/// Goes through the runs until the time is spent. An axis that no run reaches in f32 is left out. Throws
/// Error.
Grams measureGrams(const ChannelGraph& channels, const std::set<ChannelAxis>& axes, const SampleRuns& runs,
                   RunSettings settings, double seconds);

} // namespace ty
