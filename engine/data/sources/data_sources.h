#pragma once

#include "engine/data/data_set.h"
#include "engine/data/model_needs.h"

/// The readers behind openDataSet(). They leave each part's `samples` to it. Those that take the data set
/// give it its names when they read its first part, and keep to them in the second.
namespace ty {

struct DataRequest {
    ModelNeeds model;
    DataChoices choices;
    DataPurpose purpose{};
};

enum class PartName : std::uint8_t { None, Training, Test, Validation };

/// For a word in lower case, such as "t10k".
PartName partNamedBy(std::string_view word);

/// Without hidden ones, and in order. Throws Error.
std::vector<Path> entriesOf(const Path& folder);

/// What an array for this Input may be called, the best first; and the same for the labels.
Texts arrayNamesFor(const Node& input, bool isOnlyInput);
Texts arrayNamesForLabels();

/// An .npz or .safetensors file, or IDX and .npy files whose names say what they are.
bool isArrayFile(const Path& path);
DataSet readArrays(const Path& source, const std::vector<Path>& files, const DataRequest& request);

/// Whether each of these array files is a sample, and not an array or a part of the data.
bool areSampleFiles(const std::vector<Path>& files, const DataRequest& request);
DataPart readSampleFiles(const std::vector<Path>& files, const DataRequest& request);

/// One or two tables. The second may be empty.
DataSet readTables(const Path& first, const Path& second, const DataRequest& request);

/// A folder of pictures, or of a folder of them for each class.
DataPart readImagePart(const Path& folder, const Node& input, DataSet& data);

/// Numbers the labels as the model numbers the classes of the same names.
void matchClasses(DataSet& data, const DataRequest& request, bool isOrderStated);

} // namespace ty
