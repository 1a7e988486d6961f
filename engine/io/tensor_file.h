#pragma once

#include "engine/core/tensor.h"
#include "engine/io/files.h"

/// `.npy` and ONNX `.pb` files, told apart by their extension. Errors name the file.
namespace ty {

/// A `.pb` file does not say whether it is a tensor, a table or an optional, so `expected` does, with None
/// for an optional. Where it is String, a file of any other kind is one string: its bytes.
Tensor loadTensor(const Path& path, ElementType expected = ElementType::F32);
void saveTensor(const Path& path, const Tensor& tensor, const std::string& name, bool asOptional = false);

} // namespace ty
