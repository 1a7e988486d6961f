#pragma once

#include "engine/io/onnx/import/import.h"

namespace ty {

/// Parses an ONNX file and reads its large weights straight into `weights`, because protobuf would copy each
/// twice. The returned model keeps only their names, types and shapes. With `isLazy`, a weight's data is read
/// when it is needed. Throws Error unless the file is a complete model.
onnx::ModelProto readOnnxFile(const Path& path, ReadWeights& weights, const Progress& progress,
                              bool isLazy = false);

} // namespace ty
