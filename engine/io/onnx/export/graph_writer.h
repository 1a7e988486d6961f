#pragma once

#include "engine/io/onnx/export/draft.h"

namespace onnx {
class GraphProto;
}

namespace ty {

using Initializers = std::vector<std::pair<std::string, Tensor>>;

/// For each ONNX node's name, the user's node whose work it does.
using NodeOrigins = std::map<std::string, NodeId>;

struct WrittenGraph {
    Initializers initializers; ///< The tensors that the nodes read.
    NodeOrigins origins;
};

/// Writes the nodes that the outputs need, with Ifs for Merges, and the names of the inputs and outputs.
/// Throws Error, naming the node, for what ONNX cannot express.
WrittenGraph writeOnnxGraph(ExportDraft& draft, onnx::GraphProto& proto);

} // namespace ty
