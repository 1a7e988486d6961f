#pragma once

#include <optional>

namespace onnx {
class FunctionProto;
class NodeProto;
} // namespace onnx

namespace ty {

/// A body of standard operators for one of those that ONNX Runtime's quantiser adds in its own domain. Empty
/// for any other node.
std::optional<onnx::FunctionProto> quantisedContribBody(const onnx::NodeProto& node);

} // namespace ty
