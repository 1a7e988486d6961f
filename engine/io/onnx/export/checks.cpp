#include "engine/io/onnx/export/checks.h"

#include "engine/core/text.h"
#include "engine/io/onnx/types.h"

#include <algorithm>
#include <onnx/defs/schema.h>

namespace ty {
namespace {

constexpr std::string_view uncheckedDomain = "tensoryard.unchecked";

/// A copy of the model for libonnx. Large initializers become inputs, so that no weight is copied, and
/// unknown or deprecated operators move to a domain that is not checked.
onnx::ModelProto copyForChecking(const onnx::ModelProto& model, const Initializers& large) {
    onnx::ModelProto copy = model;
    std::set<std::string> inputs;
    for (const auto& input : model.graph().input())
        inputs.insert(input.name());
    for (const auto& [name, tensor] : large) {
        if (inputs.contains(name))
            continue;
        onnx::ValueInfoProto& input = *copy.mutable_graph()->add_input();
        input.set_name(name);
        fillOnnxType(*input.mutable_type(), declaredTypeOf(tensor.type()));
    }
    std::map<std::string, int> opsets;
    for (const auto& entry : model.opset_import())
        opsets[entry.domain()] = static_cast<int>(entry.version());
    forEachOnnxGraph(*copy.mutable_graph(), [&](onnx::GraphProto& graph) {
        for (onnx::NodeProto& node : *graph.mutable_node()) {
            const onnx::OpSchema* schema =
                onnx::OpSchemaRegistry::Schema(node.op_type(), opsets[node.domain()], node.domain());
            if (!schema || schema->Deprecated())
                node.set_domain(std::string(uncheckedDomain));
        }
    });
    onnx::OperatorSetIdProto& unchecked = *copy.add_opset_import();
    unchecked.set_domain(std::string(uncheckedDomain));
    unchecked.set_version(1);
    return copy;
}

/// Shortens a libonnx error to "node: reason". The original names the node in the middle or at the end, and
/// repeats itself for each enclosing If.
std::string describeOnnxFault(std::string_view message) {
    std::string_view reason = message.substr(0, message.find('\n'));
    std::string_view node;
    constexpr std::string_view inferred = ", node name: ";
    constexpr std::string_view checked = "Bad node spec for node. Name: ";
    if (const std::size_t start = reason.rfind(inferred); start != std::string_view::npos) {
        const std::size_t end = std::min(reason.find("): ", start), reason.size());
        node = reason.substr(start + inferred.size(), end - start - inferred.size());
        reason.remove_prefix(std::min(end + 3, reason.size()));
    } else if (const std::size_t context = message.find(checked); context != std::string_view::npos) {
        node = message.substr(context + checked.size());
        node = node.substr(0, node.find(" OpType: "));
    }
    if (const std::size_t end = reason.find("Error] ");
        reason.starts_with('[') && end != std::string_view::npos)
        reason.remove_prefix(reason.find(' ', end) + 1);
    return node.empty() ? std::format("ONNX's checker refuses it: {}", reason)
                        : std::format("{}: ONNX's checker refuses it: {}", node, reason);
}

} // namespace

std::vector<DeclaredType> inferOnnxOutputs(OnnxHelper& helper, const onnx::ModelProto& model,
                                           const Initializers& large) {
    onnx::ModelProto copy = copyForChecking(model, large);
    // Each output is renamed through an Identity, because libonnx infers no type for an output that is also
    // an input or an initializer.
    for (int index = 0; index < copy.graph().output_size(); ++index) {
        onnx::ValueInfoProto& output = *copy.mutable_graph()->mutable_output(index);
        onnx::NodeProto& identity = *copy.mutable_graph()->add_node();
        identity.set_op_type("Identity");
        identity.add_input(output.name());
        output.set_name(std::format("{}:{}", uncheckedDomain, index));
        identity.add_output(output.name());
    }
    onnx::GraphProto inferred;
    try {
        inferred = helper.inferTypes(std::move(copy));
    } catch (const OnnxFault&) {
        return std::vector<DeclaredType>(model.graph().output_size()); // checkOnnxModel() reports the cause.
    }
    std::vector<DeclaredType> types;
    for (const auto& output : inferred.output()) {
        DeclaredType& type = types.emplace_back(declaredTypeOf(output.type()));
        if (type.shape)
            std::ranges::replace_if(
                *type.shape, [](const Dim& dim) { return dim.symbol().starts_with("unk__"); }, Dim());
    }
    return types;
}

void checkOnnxModel(OnnxHelper& helper, const onnx::ModelProto& model, const Initializers& large) {
    onnx::TypeProto standIn;
    fillOnnxType(standIn, declaredTypeOf(TensorType()));
    try {
        helper.check(copyForChecking(model, large), standIn);
    } catch (const OnnxFault& error) {
        fail("{}", describeOnnxFault(error.what()));
    }
}

} // namespace ty
