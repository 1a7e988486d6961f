#pragma once

#include "engine/io/onnx/import/value_types.h"

#include <optional>

namespace ty {

/// An operator as a call of the function that defines it.
struct OnnxComposite {
    onnx::NodeProto call;
    /// Has only the outputs that the call has, and holds the operator's default attributes.
    onnx::FunctionProto function;
};

/// Empty if the operator has no function body, or if its body depends on input types that are unknown.
/// Throws UnsupportedForm if its body does not cover this node.
std::optional<OnnxComposite> expandComposite(const onnx::NodeProto& node, std::int64_t opset,
                                             OnnxValueTypes& types, OnnxHelper& helper);

} // namespace ty
