#pragma once

#include "engine/io/onnx/import/import.h"

namespace ty {

/// Parses an ONNX file, and reads its large weights straight into tensors, where protobuf would copy each
/// twice. The model keeps their names, types and shapes. Throws Error unless it is a whole model.
onnx::ModelProto readOnnxFile(const Path& path, ReadWeights& weights, const Progress& progress,
                              bool isLazy = false);

} // namespace ty
