#pragma once

#include "engine/core/os/files.h"
#include "engine/io/onnx/export/graph_writer.h"

namespace onnx {
class ModelProto;
}

namespace ty {

/// Writes the model with these further initializers, straight from their buffers. If that would take more
/// than `maxFileBytes`, they go into a file beside it, named after their content. Cut off at any moment, it
/// leaves the old model or the new, whole.
void writeOnnxFile(const Path& path, onnx::ModelProto model, const Initializers& large,
                   std::uint64_t maxFileBytes);

} // namespace ty
