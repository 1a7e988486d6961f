#include "engine/io/onnx/import/functions.h"

#include "engine/io/onnx/import/scopes.h"
#include "engine/ir/node_limit.h"

namespace ty {

OnnxFunctions::OnnxFunctions(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions())
        byKey_.emplace(Key{function.domain(), function.name(), function.overload()}, &function);
    countExpanded(model.graph().node(), 0);
}

const onnx::FunctionProto* OnnxFunctions::calledBy(const onnx::NodeProto& node) const {
    const auto found = byKey_.find({node.domain(), node.op_type(), node.overload()});
    return found == byKey_.end() ? nullptr : found->second;
}

std::uint64_t OnnxFunctions::countExpanded(const Nodes& nodes, int depth) {
    if (const auto known = counts_.find(&nodes); known != counts_.end())
        return known->second;
    requireShallowScope(depth);
    std::uint64_t count = nodes.size();
    for (const onnx::NodeProto& node : nodes) {
        if (const onnx::FunctionProto* function = calledBy(node))
            count +=
                function->input_size() + countExpanded(function->node(), depth + 1) + function->output_size();
        for (const onnx::AttributeProto& attribute : node.attribute())
            count += attribute.has_g() ? countExpanded(attribute.g().node(), depth + 1) : 0;
        requireNodeCount(count);
    }
    return counts_[&nodes] = count;
}

} // namespace ty
