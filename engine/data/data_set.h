#pragma once

#include "engine/data/column.h"
#include "engine/ops/training/losses.h"

namespace ty {

/// The samples for training, or those for testing.
struct DataPart {
    std::vector<Column> inputs; ///< One for each of the model's.
    std::optional<Column> labels;
    std::vector<std::int64_t> samples; ///< Which of the columns' samples it has.
};

/// What a model that is trained on the data must remember, to be given other data rightly.
struct DataNames {
    Texts classes; ///< By the labels' numbers. Empty unless the data names them.
    Texts columns; ///< Those of a table that the Input takes, if it has a header.
    std::string label;
    bool hasPixels = false;
};

struct DataSet {
    DataPart training;
    DataPart test;
    DataNames names;
    Texts remarks; ///< What was chosen on the caller's behalf.

    /// The test part, or else all that there is.
    const DataPart& tested() const { return test.samples.empty() ? training : test; }
};

struct DataChoices {
    std::string label;      ///< A CSV column's name or number from 1, an array's name, or a .npy file.
    double testShare = 0.1; ///< Set aside where the data has no test part of its own.
    std::uint64_t seed = 0;
    Texts ignored;                                    ///< CSV columns, by name or number.
    ops::LossKind loss = ops::LossKind::CrossEntropy; ///< For a model without a loss node.
};

/// Where a data set is, and how to read it.
struct DataSource {
    Path path; ///< Empty for none.
    DataChoices choices;
    std::optional<std::int64_t> classAxis; ///< Of the model's scores.
};

/// Each needs less to be certain than the one before, apart from training, which settles things itself.
enum class DataPurpose : std::uint8_t {
    Training, ///< The model takes on the data's classes, and its preprocessing.
    Scoring,  ///< The labels must mean what the model's classes do.
    Running,  ///< The values must be what the model expects.
    Timing,
};

/// Opens a file or folder for a model. docs/data.md lists the layouts. Throws Error, naming the file.
DataSet openDataSet(const Path& path, const Graph& graph, const DataChoices& choices, DataPurpose purpose);

/// The same order for the same `seed`, everywhere.
std::vector<std::int64_t> shuffled(std::vector<std::int64_t> samples, std::string_view seed);

} // namespace ty
