#pragma once

#include "engine/io/onnx/export/draft.h"

namespace onnx {
class GraphProto;
}

namespace ty {

using Initializers = std::vector<std::pair<std::string, Tensor>>;

/// Maps each ONNX node's name to the node of the user's graph that it came from.
using NodeOrigins = std::map<std::string, NodeId>;

struct WrittenGraph {
    Initializers initializers; ///< The tensors that the nodes read.
    NodeOrigins origins;
};

/// Writes the nodes that the outputs need, with Ifs for Merges, and the names of the inputs and outputs.
/// Throws Error, naming the node, for what ONNX cannot express.
WrittenGraph writeOnnxGraph(ExportDraft& draft, onnx::GraphProto& proto);

} // namespace ty
