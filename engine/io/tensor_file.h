#pragma once

#include "engine/core/tensor.h"
#include "engine/io/files.h"

/// `.npy` and ONNX `.pb` files, told apart by their extension. Errors name the file.
namespace ty {

Tensor loadTensor(const Path& path);
void saveTensor(const Path& path, const Tensor& tensor, const std::string& name);

} // namespace ty
