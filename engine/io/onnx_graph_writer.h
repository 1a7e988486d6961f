#pragma once

#include "engine/io/export_draft.h"

namespace onnx {
class GraphProto;
}

namespace ty {

using Initializers = std::vector<std::pair<std::string, Tensor>>;

/// Writes the nodes that the outputs need, with Ifs for Merges, and the names of the inputs and outputs.
/// Returns the tensors that those nodes read. Throws Error, naming the node, for what ONNX cannot express.
Initializers writeOnnxGraph(ExportDraft& draft, onnx::GraphProto& proto);

} // namespace ty
