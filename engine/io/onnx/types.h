#pragma once

#include "engine/ir/graph.h"
#include "engine/model/metadata.h"

namespace onnx {
class GraphProto;
class NodeProto;
class TypeProto;
} // namespace onnx

/// Converts the types of inputs and outputs between our form and ONNX's.
namespace ty {

DeclaredType declaredTypeOf(const onnx::TypeProto& proto);

/// A table's entries must have one element type. Their shape is left out.
DeclaredType declaredTypeOf(const TensorType& type);

/// The type that an Input's attributes declare.
DeclaredType declaredTypeOfInput(const Graph& graph, const Node& input);

/// ONNX's code for the keys' type, if this one of DeclaredType::containers is a map.
std::optional<int> keyTypeOfMap(std::string_view container);

void fillOnnxType(onnx::TypeProto& proto, const DeclaredType& type);

/// These visit a graph and its subgraphs, or a node's subgraphs, recursively.
void forEachOnnxGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit);
void forEachGraphIn(onnx::NodeProto& node, const std::function<void(onnx::GraphProto&)>& visit);

} // namespace ty
