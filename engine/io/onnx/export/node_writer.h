#pragma once

#include "engine/ir/graph.h"

namespace onnx {
class NodeProto;
}

namespace ty {

/// Writes the operator, the inputs and the attributes. `inputs` names what each port reads. Where the node
/// holds a graph that we could not open, the outer values that it reads are given their present names.
void fillOnnxNode(onnx::NodeProto& proto, const Node& node, Texts inputs);

} // namespace ty
