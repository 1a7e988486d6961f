#pragma once

#include "engine/io/onnx/import/value_types.h"

#include <optional>

namespace ty {

/// An operator as a call of the function that defines it.
struct OnnxComposite {
    onnx::NodeProto call;
    onnx::FunctionProto
        function; ///< With only the outputs that the call has, and the operator's default attributes.
};

/// Empty when there is no body for the node, or that depends on types that are not known.
std::optional<OnnxComposite> expandComposite(const onnx::NodeProto& node, std::int64_t opset,
                                             OnnxValueTypes& types);

} // namespace ty
