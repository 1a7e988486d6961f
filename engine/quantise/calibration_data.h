#pragma once

#include "engine/session/feed.h"
#include "engine/train/data_set.h"

namespace ty {

/// What one run reads, by input name.
using NamedInputs = std::map<std::string, Tensor>;

struct CalibrationData {
    std::vector<NamedInputs> runs;
    bool hasLabels = false;
};

/// At most `most` runs' inputs, drawn evenly from a data set, a folder of images, or a folder with a .npy or
/// .npz file for each run. Without a path, they are the samples that the graph's Inputs hold. Throws Error,
/// naming the file.
CalibrationData readCalibrationData(const Path& path, const Graph& graph, const DataChoices& choices,
                                    std::size_t most);

} // namespace ty
