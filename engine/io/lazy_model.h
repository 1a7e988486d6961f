#pragma once

#include "engine/io/model_file.h"

namespace ty {

/// As loadModel, for a model that is compiled at once and never saved. An ONNX file's large weights are read
/// only when they are packed, so they are never all in memory. Their hashes hold only within this process.
Model loadModelLazily(const Path& path, const Registry& registry);

} // namespace ty
