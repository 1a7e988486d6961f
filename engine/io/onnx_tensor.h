#pragma once

#include "engine/core/tensor.h"
#include "engine/io/files.h"

namespace onnx {
class TensorProto;
}

namespace ty {

/// Throws Error, naming the type, for one that we do not have.
ElementType elementFromOnnx(int code);

/// External data is looked for in `folder`.
Tensor tensorFromOnnx(const onnx::TensorProto& proto, const Path& folder);

/// A serialised TensorProto or SequenceProto, as in ONNX's test data.
Tensor decodeOnnxTensor(std::string_view content, const Path& folder);
Tensor decodeOnnxSequence(std::string_view content, const Path& folder);
std::string encodeOnnxValue(const Tensor& value, const std::string& name);

} // namespace ty
