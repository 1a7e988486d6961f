#pragma once

#include "engine/core/progress.h"
#include "engine/session/sample_runner.h"

namespace ty {

/// The quantisation parameters of one value: real = (quantised − zero) × scale, with quantised from 0 to 255.
struct CalibratedRange {
    float scale = 1;
    int zero = 0;
    std::vector<float> featurePeaks;  ///< The largest magnitude at each index of the last axis.
    std::vector<double> featureMeans; ///< The mean at each index of the last axis.
    std::vector<double> channelMeans; ///< The mean at each index of axis 1.
    TensorType type;                  ///< As in the last run that reached the value.
};

using CalibratedRanges = std::map<Value, CalibratedRange>;

/// What to measure of which values. The rest of a CalibratedRange keeps its defaults.
struct CalibrationRequest {
    std::set<Value> ranges; ///< These take a second pass over the runs.
    std::set<Value> features;
    std::set<Value> channels;
};

/// Finds the range with the least squared quantisation error for each value that a run reached. The range may
/// clip rare outliers. Throws Error for a value that is not finite.
CalibratedRanges calibrate(const Graph& graph, const RunSettings& settings, const CalibrationRequest& request,
                           std::span<const NamedInputs> runs, const Progress& progress);

} // namespace ty
