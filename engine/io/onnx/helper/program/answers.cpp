#include "engine/io/onnx/helper/program/answers.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>
#include <onnx/version_converter/convert.h>

namespace ty {
namespace {

template <class Message>
Message partOf(const OnnxFrame& request, std::size_t index) {
    Message message;
    if (!message.ParseFromString(request.parts.at(index)))
        throw std::runtime_error("it is nested too deeply");
    return message;
}

std::string serialised(const google::protobuf::MessageLite& message) {
    std::string bytes;
    if (!message.SerializeToString(&bytes))
        throw std::runtime_error("it grew past 2 GB");
    return bytes;
}

std::string inferTypes(const OnnxFrame& request) {
    auto model = partOf<onnx::ModelProto>(request, 0);
    try {
        // Data propagation stays off, because it takes about a hundred bytes for each element of a vector.
        onnx::shape_inference::InferShapes(model);
    } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): what it found so far will do
    }
    onnx::GraphProto types;
    types.mutable_input()->Swap(model.mutable_graph()->mutable_input());
    types.mutable_value_info()->Swap(model.mutable_graph()->mutable_value_info());
    types.mutable_output()->Swap(model.mutable_graph()->mutable_output());
    return serialised(types);
}

std::string convert(const OnnxFrame& request) {
    auto model = partOf<onnx::ModelProto>(request, 0);
    // The converter needs shapes to upgrade legacy broadcasting.
    onnx::shape_inference::InferShapes(model);
    return serialised(onnx::version_conversion::ConvertVersion(model, std::stoi(request.parts.at(1))));
}

std::string buildFunction(const OnnxFrame& request) {
    const auto node = partOf<onnx::NodeProto>(request, 0);
    const int opset = std::stoi(request.parts.at(1));
    std::vector<onnx::TypeProto> inputs;
    for (std::size_t index = 2; index < request.parts.size(); ++index)
        inputs.push_back(partOf<onnx::TypeProto>(request, index));
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), opset, node.domain());
    onnx::FunctionProto body;
    if (!schema ||
        !schema->BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node, inputs), body, opset))
        throw std::runtime_error("it has no body for these inputs");
    return serialised(body);
}

std::string check(const OnnxFrame& request) {
    auto model = partOf<onnx::ModelProto>(request, 0);
    const auto standIn = partOf<onnx::TypeProto>(request, 1);
    onnx::ModelProto typed = model;
    for (auto* values : {typed.mutable_graph()->mutable_input(), typed.mutable_graph()->mutable_output()}) {
        for (onnx::ValueInfoProto& value : *values)
            *value.mutable_type() = standIn;
    }
    onnx::checker::check_model(typed);
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(true, 1, false));
    return {};
}

std::string resultOf(const OnnxFrame& request) {
    switch (request.kind) {
    case OnnxFrameKind::InferTypes: return inferTypes(request);
    case OnnxFrameKind::Convert: return convert(request);
    case OnnxFrameKind::BuildFunction: return buildFunction(request);
    case OnnxFrameKind::Check: return check(request);
    default: throw std::logic_error("the frame is not a request");
    }
}

} // namespace

OnnxFrame answerOnnxRequest(const OnnxFrame& request) {
    try {
        return {OnnxFrameKind::Answer, {resultOf(request)}};
    } catch (const std::exception& error) {
        return {OnnxFrameKind::Refusal, {error.what()}};
    }
}

} // namespace ty
