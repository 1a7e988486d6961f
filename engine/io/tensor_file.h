#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"

#include <map>

/// `.npy`, `.npz`, `.safetensors`, ONNX `.pb` and CSV files, told apart by their extension. Errors name the
/// file.
namespace ty {

bool isCsvFile(const Path& path);
bool isTensorFile(const Path& path);

/// Loads one tensor. A `.pb` file does not say whether it holds a tensor, a table or an optional, so
/// `expected` decides, with None for an optional. CSV is read as rows × columns of `expected`. If `expected`
/// is String, a file with any other extension is loaded whole as one string. `name` chooses among several
/// tensors in one file.
Tensor loadTensor(const Path& path, ElementType expected = ElementType::F32, const std::string& name = {});

/// The names in an `.npz` or `.safetensors` file.
std::vector<std::string> listTensors(const Path& path);

/// The types of an `.npz` file's arrays by name, or of an `.npy` file's array under an empty name. Only the
/// headers are read.
std::map<std::string, TensorType> typesOfArrays(const Path& path);

void saveNpz(const Path& path, const std::vector<std::pair<std::string, Tensor>>& arrays);

/// Saves as `.npy`, `.safetensors`, `.pb` or `.csv`, depending on the extension.
void saveTensor(const Path& path, const Tensor& tensor, const std::string& name, bool asOptional = false);

} // namespace ty
