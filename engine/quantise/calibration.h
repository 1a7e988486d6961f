#pragma once

#include "engine/core/progress.h"
#include "engine/session/sample_runner.h"

namespace ty {

/// The 256 numbers that a value is rounded to: (byte − zero) × scale.
struct Grid {
    float scale = 1;
    int zero = 0;
    std::vector<float> featurePeaks; ///< The largest magnitude at each place along the last axis.
};

using Grids = std::map<Value, Grid>;

/// For each value that a run reached, the grid with the least squared error. That may cut off rare extremes.
/// Throws Error for a value that is not finite.
Grids calibrate(const Graph& graph, const RunSettings& settings, const std::set<Value>& values,
                std::span<const NamedInputs> runs, const Progress& progress);

} // namespace ty
