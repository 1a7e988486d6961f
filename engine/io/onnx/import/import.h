#pragma once

#include "engine/core/os/files.h"
#include "engine/core/progress.h"
#include "engine/ir/operator.h"

namespace onnx {
class ModelProto;
}

namespace ty {

/// Initializers that have already been read into tensors, by their index among the graph's initializers.
using ReadWeights = std::map<int, Tensor>;

/// An unknown operator becomes a node with a diagnostic, while a malformed graph throws Error. External data
/// is looked for beside `file`. To save memory, large weights are cleared from `model` as they are read.
Graph importOnnx(onnx::ModelProto& model, const Path& file, const Registry& registry,
                 const Progress& progress = {}, const ReadWeights& weights = {});

/// Throws Error unless `content` is a complete serialised ModelProto.
onnx::ModelProto parseOnnxModel(const std::string& content);

} // namespace ty
