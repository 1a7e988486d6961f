#pragma once

namespace onnx {
class FunctionProto;
class NodeProto;
} // namespace onnx

namespace ty {

/// Patches the function body that libonnx gives for a node, where later ONNX releases have corrected the
/// operator.
void applyErrata(const onnx::NodeProto& node, onnx::FunctionProto& body);

} // namespace ty
