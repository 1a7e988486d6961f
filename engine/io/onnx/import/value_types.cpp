#include "engine/io/onnx/import/value_types.h"

#include "engine/io/onnx/import/expansions/expansions.h"

#include <utility>

namespace ty {

OnnxAttributes resolvedAttributes(const onnx::NodeProto& node, const OnnxAttributes& ofFunction) {
    OnnxAttributes attributes;
    for (const auto& attribute : node.attribute()) {
        if (attribute.ref_attr_name().empty())
            attributes[attribute.name()] = &attribute;
        else if (const auto given = ofFunction.find(attribute.ref_attr_name()); given != ofFunction.end())
            attributes[attribute.name()] = given->second;
    }
    return attributes;
}

onnx::NodeProto resolvedNode(const onnx::NodeProto& node, const OnnxAttributes& ofFunction) {
    onnx::NodeProto copy = node;
    copy.clear_attribute();
    for (const auto& [name, value] : resolvedAttributes(node, ofFunction)) {
        onnx::AttributeProto& attribute = *copy.add_attribute() = *value;
        attribute.set_name(name);
        for (int at = 0; at < attribute.g().node_size(); ++at)
            *attribute.mutable_g()->mutable_node(at) = resolvedNode(value->g().node(at), ofFunction);
    }
    return copy;
}

OnnxValueTypes::OnnxValueTypes(OnnxHelper& helper, const onnx::ModelProto& model, OnnxOpsets opsets)
    : helper_(helper), model_(model), opsets_(std::move(opsets)), graph_(&model.graph()) {}

OnnxValueTypes::OnnxValueTypes(OnnxValueTypes& outer, const onnx::GraphProto& graph)
    : helper_(outer.helper_),
      model_(outer.model_),
      opsets_(outer.opsets_),
      attributes_(outer.attributes_),
      outer_(&outer),
      graph_(&graph) {}

OnnxValueTypes::OnnxValueTypes(OnnxValueTypes& caller, const onnx::NodeProto& call,
                               const onnx::FunctionProto& function, OnnxOpsets opsets,
                               OnnxAttributes attributes)
    : helper_(caller.helper_),
      model_(caller.model_),
      opsets_(std::move(opsets)),
      attributes_(std::move(attributes)),
      outer_(&caller),
      call_(&call),
      function_(&function) {}

const onnx::TypeProto* OnnxValueTypes::find(const std::string& name) {
    infer();
    const auto found = types_.find(name);
    return found == types_.end() ? nullptr : &found->second;
}

/// A self-contained copy of the graph for inference, in which outer values and weights are inputs.
onnx::GraphProto OnnxValueTypes::withoutWeights() {
    onnx::GraphProto graph;
    const auto addInput = [&](const std::string& name, const onnx::TypeProto& type) {
        onnx::ValueInfoProto& input = *graph.add_input();
        input.set_name(name);
        *input.mutable_type() = type;
    };
    for (const auto& node : function_ ? function_->node() : graph_->node())
        *graph.add_node() = resolvedNode(node, attributes_);
    if (function_) {
        for (int port = 0; port < std::min(call_->input_size(), function_->input_size()); ++port) {
            if (const onnx::TypeProto* type = outer_->find(call_->input(port)))
                addInput(function_->input(port), *type);
        }
        return graph;
    }
    if (outer_) {
        outer_->infer();
        for (const auto& [name, type] : outer_->types_)
            addInput(name, type);
    }
    for (const auto& weight : graph_->initializer()) {
        onnx::TypeProto type;
        type.mutable_tensor_type()->set_elem_type(weight.data_type());
        onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
        for (const std::int64_t size : weight.dims())
            shape.add_dim()->set_dim_value(size);
        addInput(weight.name(), type);
        if (weight.data_type() == onnx::TensorProto::INT64 && weight.ByteSizeLong() <= maxShapeTensorBytes &&
            (weight.has_raw_data() || weight.int64_data_size() > 0))
            *graph.add_initializer() = weight;
    }
    graph.mutable_input()->MergeFrom(graph_->input());
    *graph.mutable_value_info() = graph_->value_info();
    *graph.mutable_output() = graph_->output();
    return graph;
}

void OnnxValueTypes::infer() {
    if (std::exchange(isInferred_, true))
        return;
    onnx::ModelProto model;
    model.set_ir_version(onnx::IR_VERSION);
    *model.mutable_graph() = withoutWeights();
    declareExpandedResults(*model.mutable_graph());
    *model.mutable_functions() = model_.functions();
    for (const auto& [domain, version] : opsets_) {
        onnx::OperatorSetIdProto& opset = *model.add_opset_import();
        opset.set_domain(domain);
        opset.set_version(version);
    }
    onnx::GraphProto inferred;
    try {
        inferred = helper_.inferTypes(std::move(model));
    } catch (const OnnxFault& fault) {
        throw OnnxFault(std::format("its types cannot be inferred: {}", fault.what()));
    }
    for (const auto* values : {&inferred.input(), &inferred.value_info(), &inferred.output()}) {
        for (const onnx::ValueInfoProto& value : *values) {
            if (value.type().value_case() != onnx::TypeProto::VALUE_NOT_SET)
                types_[value.name()] = value.type();
        }
    }
}

} // namespace ty
