#pragma once

#include "engine/core/os/files.h"
#include "engine/core/progress.h"
#include "engine/ir/operator.h"

namespace onnx {
class ModelProto;
}

namespace ty {

/// Initializers whose data is in tensors already, by their place in the graph.
using ReadWeights = std::map<int, Tensor>;

/// An unknown operator becomes a node with a problem; a model that is not a whole graph throws Error.
/// External data is looked for beside `file`. The model gives up its weights' data as they are read.
Graph importOnnx(onnx::ModelProto& model, const Path& file, const Registry& registry,
                 const Progress& progress = {}, const ReadWeights& weights = {});

/// Throws Error unless it is a whole serialised ModelProto.
onnx::ModelProto parseOnnxModel(const std::string& content);

} // namespace ty
