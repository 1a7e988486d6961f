#pragma once

#include "engine/train/data_set.h"

/// The readers behind openDataSet(). They leave each part's `samples` to it.
namespace ty {

enum class PartName : std::uint8_t { None, Training, Test, Validation };

/// For a word in lower case, such as "t10k".
PartName partNamedBy(std::string_view word);

/// Without hidden ones, and in order. Throws Error.
std::vector<Path> entriesOf(const Path& folder);

/// An .npz or .safetensors file, or IDX and .npy files whose names say what they are.
bool isArrayFile(const Path& path);
DataSet readArrays(const Path& source, const std::vector<Path>& files, const std::vector<Node>& inputs,
                   const std::string& label);

/// These two add to the data's classes if it has none yet, and else keep to them.
DataPart readCsvPart(const Path& path, const std::string& label, DataSet& data);
DataPart readImagePart(const Path& folder, const Node& input, DataSet& data);

} // namespace ty
