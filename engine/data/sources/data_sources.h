#pragma once

#include "engine/data/data_set.h"
#include "engine/data/model_needs.h"

/// These are the readers behind openDataSet(), which fills in each part's `samples` afterwards, unless the
/// reader has. A reader that takes the DataSet sets its names from the first part, and uses the same names
/// for the second.
namespace ty {

struct DataRequest {
    ModelNeeds model;
    DataChoices choices;
    DataPurpose purpose{};
};

enum class PartName : std::uint8_t { None, Training, Test, Validation };

/// The part that a lower-case word, such as "t10k", refers to.
PartName partNamedBy(std::string_view word);

/// The folder's entries, sorted, without hidden files. Throws Error.
std::vector<Path> entriesOf(const Path& folder);

/// The accepted names of the array for an Input, or for the labels, in order of preference.
Texts arrayNamesFor(const Node& input, bool isOnlyInput);
Texts arrayNamesForLabels();

/// An .npz or .safetensors file, or IDX and .npy files whose names say what they are.
bool isArrayFile(const Path& path);
DataSet readArrays(const Path& source, const std::vector<Path>& files, const DataRequest& request);

/// Whether each of these files holds one sample, rather than a whole array or part of the data set.
bool areSampleFiles(const std::vector<Path>& files, const DataRequest& request);
DataPart readSampleFiles(const std::vector<Path>& files, const DataRequest& request);

/// One or two tables. The second may be empty.
DataSet readTables(const Path& first, const Path& second, const DataRequest& request);

/// Reads one image or sound, a folder of them, or a folder that has a subfolder of them for each class.
DataPart readMediaPart(const Path& path, const ModelNeeds& model, DataSet& data);

/// Reads a text file: as windows of tokens for a model that predicts the next one, and else a sample a line.
DataSet readPlainText(const Path& path, const DataRequest& request);

/// The samples, in order, that are held out for testing if the data has no test part.
std::vector<std::int64_t> samplesSetAside(std::int64_t count, const DataChoices& choices);

/// A column for an Input that the data says nothing of. Every sample gets the Input's own stored value, or
/// ones if it is a mask. Throws Error for any other Input.
Column constantColumnFor(const Node& input, const Column& like);

/// Renumbers the labels so that each class gets the index that the model has for the same name.
void matchClasses(DataSet& data, const DataRequest& request, bool isOrderStated);

} // namespace ty
