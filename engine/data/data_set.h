#pragma once

#include "engine/data/column.h"
#include "engine/model/data_reference.h"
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

struct Scaling {
    double mean = 0;
    double deviation = 1;
};

/// What a model must take on to be trained on the data. All of it is measured on the training part alone.
struct DataFit {
    Attributes input;              ///< For the first Input, such as a tokenizer or the encoding of columns.
    std::vector<Scaling> features; ///< Empty unless a table's encoding was fitted.
    bool hasCategoriesOrGaps = false;
    std::optional<Scaling> target; ///< Set for a table whose label is a quantity.
    std::int64_t classCount = 0;   ///< Zero if the data does not tell.
    std::int64_t vocabulary = 0;   ///< Zero unless the data is text.
    bool predictsNextToken = false;
};

struct DataSet {
    DataPart training;
    DataPart test;
    DataNames names;
    Texts remarks; ///< Messages about choices that were made on the caller's behalf.
    DataFit fit;   ///< Set only for training.
    /// The rows without a label, in the training part and in the test part. They are among no `samples`.
    std::array<std::vector<std::int64_t>, 2> unlabelled;

    /// The test part, or the training part if there is no test part.
    const DataPart& tested() const { return test.samples.empty() ? training : test; }
};

struct DataChoices {
    ColumnChoices columns;
    double testShare = 0.1; ///< The fraction that is held out if the data has no test part of its own.
    std::uint64_t seed = 0;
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
DataSet openDataSet(const Path& given, const Graph& graph, const DataChoices& choices, DataPurpose purpose);

/// A model's own data serves where `source` names none. Where it is that data, the model's choices of columns
/// fill those that `source` leaves empty.
void adoptOwnData(DataSource& source, const DataReference& own);

/// Replaces sampleDataName with the path of that data set, unless a file has this name.
Path resolvedDataPath(const Path& path);

/// Whether a folder seems to hold arrays and nothing else that could be data. It looks only at a few entries.
bool isFolderOfArrays(const Path& path);

/// The same `seed` gives the same order on every platform.
std::vector<std::int64_t> shuffled(std::vector<std::int64_t> samples, std::string_view seed);

} // namespace ty
