#pragma once

#include "engine/core/error.h"
#include "engine/io/onnx/import/value_types.h"

#include <optional>

/// Function bodies of our own, for operators to which libonnx gives none. Most are ONNX Runtime's.
namespace ty {

/// The node is a form of its operator that we cannot compute. It stays in the graph, with this message.
class UnsupportedForm : public Error {
public:
    using Error::Error;
};

/// Empty for an operator that has no expansion. Throws UnsupportedForm if it does not cover this node.
std::optional<onnx::FunctionProto> expansionOf(const onnx::NodeProto& node, OnnxValueTypes& types);

/// States the types of those results that expansions ask about, and that libonnx cannot infer.
void declareExpandedResults(onnx::GraphProto& graph);

} // namespace ty
