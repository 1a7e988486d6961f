#pragma once

#include "engine/io/onnx/helper/onnx_helper.h"

#include <map>

namespace ty {

using OnnxOpsets = std::map<std::string, std::int64_t>;
using OnnxAttributes = std::map<std::string, const onnx::AttributeProto*>;

/// A node's attributes by name, with references to the enclosing function's attributes (ref_attr_name)
/// resolved.
OnnxAttributes resolvedAttributes(const onnx::NodeProto& node, const OnnxAttributes& ofFunction);

/// A copy of the node with those references resolved, in its subgraphs too.
onnx::NodeProto resolvedNode(const onnx::NodeProto& node, const OnnxAttributes& ofFunction);

/// The types of the values of one ONNX graph or function, as libonnx infers them. Few models need them, so
/// inference runs on the first call of find(). Arguments passed by reference must outlive the last such call.
class OnnxValueTypes {
public:
    OnnxValueTypes(OnnxHelper& helper, const onnx::ModelProto& model, OnnxOpsets opsets);

    /// For a subgraph, which sees `outer`'s values too.
    OnnxValueTypes(OnnxValueTypes& outer, const onnx::GraphProto& graph);

    /// For the body of the function that `call`, a node of `caller`, invokes.
    OnnxValueTypes(OnnxValueTypes& caller, const onnx::NodeProto& call, const onnx::FunctionProto& function,
                   OnnxOpsets opsets, OnnxAttributes attributes);

    /// Null if the value's type is unknown.
    const onnx::TypeProto* find(const std::string& name);

private:
    onnx::GraphProto withoutWeights();
    void infer();

    OnnxHelper& helper_;
    const onnx::ModelProto& model_;
    OnnxOpsets opsets_;
    OnnxAttributes attributes_;
    OnnxValueTypes* outer_ = nullptr;
    const onnx::GraphProto* graph_ = nullptr;
    const onnx::NodeProto* call_ = nullptr;
    const onnx::FunctionProto* function_ = nullptr;
    bool isInferred_ = false;
    std::map<std::string, onnx::TypeProto> types_;
};

} // namespace ty
