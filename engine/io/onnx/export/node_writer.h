#pragma once

#include "engine/ir/graph.h"

namespace onnx {
class NodeProto;
}

namespace ty {

/// Writes the operator, the inputs and the attributes. `inputs` names the value that each port reads. If the
/// node holds an opaque subgraph, the outer values that the subgraph reads are renamed to match.
void fillOnnxNode(onnx::NodeProto& proto, const Node& node, Texts inputs);

} // namespace ty
