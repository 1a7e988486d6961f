#pragma once

#include "engine/core/progress.h"
#include "engine/session/sample_runner.h"

namespace ty {

/// The 256 numbers that a value is rounded to: (byte − zero) × scale.
struct CalibratedRange {
    float scale = 1;
    int zero = 0;
    std::vector<float> featurePeaks; ///< The largest magnitude at each place along the last axis.
};

using CalibratedRanges = std::map<Value, CalibratedRange>;

/// For each value that a run reached, the grid with the least squared error. That may cut off rare extremes.
/// Throws Error for a value that is not finite.
CalibratedRanges calibrate(const Graph& graph, const RunSettings& settings, const std::set<Value>& values,
                           std::span<const NamedInputs> runs, const Progress& progress);

} // namespace ty
