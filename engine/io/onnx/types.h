#pragma once

#include "engine/ir/graph.h"
#include "engine/model/metadata.h"

namespace onnx {
class GraphProto;
class NodeProto;
class TypeProto;
} // namespace onnx

/// Between our types and ONNX's, for inputs and outputs.
namespace ty {

DeclaredType declaredTypeOf(const onnx::TypeProto& proto);

/// A table's entries must have one element type. Their shape is left out.
DeclaredType declaredTypeOf(const TensorType& type);

/// What an Input's attributes say.
DeclaredType declaredTypeOfInput(const Graph& graph, const Node& input);

void fillOnnxType(onnx::TypeProto& proto, const DeclaredType& type);

/// Visits a graph and all that are inside it, or those inside a node.
void forEachOnnxGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit);
void forEachGraphIn(onnx::NodeProto& node, const std::function<void(onnx::GraphProto&)>& visit);

} // namespace ty
