#pragma once

namespace onnx {
class FunctionProto;
class NodeProto;
} // namespace onnx

namespace ty {

/// Corrects the body that libonnx gives for a node, where ONNX has since corrected the operator.
void applyErrata(const onnx::NodeProto& node, onnx::FunctionProto& body);

} // namespace ty
