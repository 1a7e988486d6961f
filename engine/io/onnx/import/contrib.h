#pragma once

#include <optional>

namespace onnx {
class FunctionProto;
class NodeProto;
} // namespace onnx

namespace ty {

/// A function body of standard operators for a com.microsoft operator that ONNX Runtime's quantiser emits,
/// such as QLinearAdd. Empty for any other node.
std::optional<onnx::FunctionProto> quantisedContribBody(const onnx::NodeProto& node);

} // namespace ty
