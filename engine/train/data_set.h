#pragma once

#include "engine/ir/graph.h"
#include "engine/train/column.h"

namespace ty {

/// The samples for training, or those for testing.
struct DataPart {
    std::vector<Column> inputs; ///< One for each of the model's.
    std::optional<Column> labels;
    std::vector<std::int64_t> samples; ///< Which of the columns' samples it has.
};

struct DataSet {
    DataPart training;
    DataPart test;
    Texts classes; ///< Empty unless the data names them.
    Texts remarks; ///< What was chosen on the caller's behalf.

    /// The test part, or else all that there is.
    const DataPart& tested() const { return test.samples.empty() ? training : test; }
};

struct DataChoices {
    std::string label;      ///< A CSV column's name or number from 1, an array's name, or a .npy file.
    double testShare = 0.1; ///< Set aside where the data has no test part of its own.
    std::uint64_t seed = 0;
};

/// Opens a file or folder for these Input nodes. docs/training.md lists the layouts. Throws Error, naming the
/// file.
DataSet openDataSet(const Path& path, const std::vector<Node>& inputs, const DataChoices& choices);

/// The same order for the same `seed`, everywhere.
std::vector<std::int64_t> shuffled(std::vector<std::int64_t> samples, std::string_view seed);

} // namespace ty
