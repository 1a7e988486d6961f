#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"

#include <map>

/// `.npy`, `.npz`, `.safetensors`, ONNX `.pb` and CSV files, told apart by their extension. Errors name the
/// file.
namespace ty {

bool isCsvFile(const Path& path);
bool isTensorFile(const Path& path);

/// A `.pb` file does not say whether it is a tensor, a table or an optional, so `expected` does, with None
/// for an optional. Where it is String, a file of any other kind is one string: its bytes.
/// CSV is read as rows × columns of that type. Of a file with several tensors, it takes the one called
/// `name`.
Tensor loadTensor(const Path& path, ElementType expected = ElementType::F32, const std::string& name = {});

/// The names in an `.npz` or `.safetensors` file.
std::vector<std::string> listTensors(const Path& path);

/// Of an `.npz` file's arrays by name, or of an `.npy` file's under no name. It reads only their headers.
std::map<std::string, TensorType> typesOfArrays(const Path& path);

void saveNpz(const Path& path, const std::vector<std::pair<std::string, Tensor>>& arrays);

/// In any of those formats but `.npz`.
void saveTensor(const Path& path, const Tensor& tensor, const std::string& name, bool asOptional = false);

} // namespace ty
