#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"

namespace onnx {
class SparseTensorProto;
class TensorProto;
} // namespace onnx

namespace ty {

/// Throws Error, naming the type, if it is not supported.
ElementType elementFromOnnx(int code);

/// External data is looked for beside `file`.
Tensor tensorFromOnnx(const onnx::TensorProto& proto, const Path& file);
Tensor denseFromOnnx(const onnx::SparseTensorProto& proto, const Path& file);

/// Sets the type, shape and data. Types of fewer than eight bits are packed.
void fillOnnxTensor(onnx::TensorProto& proto, const Tensor& tensor);

/// These decode a serialised TensorProto, SequenceProto or OptionalProto, as found in ONNX's test data.
Tensor decodeOnnxTensor(std::string_view content, const Path& file);
Tensor decodeOnnxSequence(std::string_view content, const Path& file);
Tensor decodeOnnxOptional(std::string_view content, const Path& file);
std::string encodeOnnxValue(const Tensor& value, const std::string& name, bool asOptional = false);

} // namespace ty
