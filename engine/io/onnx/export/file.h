#pragma once

#include "engine/core/os/files.h"
#include "engine/io/onnx/export/graph_writer.h"

namespace onnx {
class ModelProto;
}

namespace ty {

/// Writes the model and the `large` initializers, without copying their buffers. If the file would exceed
/// `maxFileBytes`, those initializers go into an external data file that is named after a hash of its
/// content. The write is atomic: an interruption leaves either the old model or the new.
void writeOnnxFile(const Path& path, onnx::ModelProto model, const Initializers& large,
                   std::uint64_t maxFileBytes);

} // namespace ty
