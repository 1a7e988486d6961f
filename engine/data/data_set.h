#pragma once

#include "engine/data/column.h"
#include "engine/ops/training/losses.h"

namespace ty {

/// The samples for training, or those for testing.
struct DataPart {
    std::vector<Column> inputs; ///< One column for each of the model's data Inputs.
    std::optional<Column> labels;
    std::vector<std::int64_t> samples; ///< The indices of this part's samples in the columns.
};

/// What a model must remember about its training data, so that other data can be fed to it in the same way.
struct DataNames {
    Texts classes; ///< Indexed by label. Empty unless the data names its classes.
    Texts columns; ///< The CSV columns that the Input takes, if the table has a header.
    std::string label;
    bool hasPixels = false;
};

struct DataSet {
    DataPart training;
    DataPart test;
    DataNames names;
    Texts remarks; ///< Messages about choices that were made on the caller's behalf.

    /// The test part, or the training part if there is no test part.
    const DataPart& tested() const { return test.samples.empty() ? training : test; }
};

struct DataChoices {
    std::string label;      ///< A CSV column's name or number from 1, an array's name, or a .npy file.
    double testShare = 0.1; ///< The fraction that is held out if the data has no test part of its own.
    std::uint64_t seed = 0;
    Texts ignored;                                    ///< CSV columns, by name or number.
    ops::LossKind loss = ops::LossKind::CrossEntropy; ///< For a model without a loss node.
};

/// Where a data set is, and how to read it.
struct DataSource {
    Path path; ///< Empty for none.
    DataChoices choices;
    std::optional<std::int64_t> classAxis; ///< The axis of the model's scores that holds the classes.
};

/// The purpose decides how strictly the data is checked against the model. From Scoring on, each is less
/// strict than the one before. Training adapts the model to the data instead.
enum class DataPurpose : std::uint8_t {
    Training, ///< The model takes on the data's classes, and its preprocessing.
    Scoring,  ///< The labels must mean what the model's classes do.
    Running,  ///< The values must be what the model expects.
    Timing,
};

/// Opens a file or folder for a model. docs/data.md lists the layouts. Throws Error, naming the file.
DataSet openDataSet(const Path& path, const Graph& graph, const DataChoices& choices, DataPurpose purpose);

/// Whether a folder seems to hold arrays and nothing else that could be data. It looks only at a few entries.
bool isFolderOfArrays(const Path& path);

/// The same `seed` gives the same order on every platform.
std::vector<std::int64_t> shuffled(std::vector<std::int64_t> samples, std::string_view seed);

} // namespace ty
