#include "engine/io/onnx/helper/onnx_helper.h"

#include "engine/core/os/loaded_module.h"
#include "engine/io/onnx/types.h"

#include <map>

namespace ty {
namespace {

constexpr std::string_view helperName = "tensoryard-onnx-helper";

std::string requestPart(const google::protobuf::MessageLite& message) {
    std::string bytes;
    if (!message.SerializeToString(&bytes))
        throw OnnxFault("it grew past 2 GB");
    return bytes;
}

/// Inference reads the values of shapes, axes and splits, and of other tensors only the type.
bool needsOnlyType(const onnx::TensorProto& tensor) {
    return tensor.data_type() != onnx::TensorProto::INT64 && tensor.ByteSizeLong() > maxShapeTensorBytes;
}

void dropUnneededData(onnx::GraphProto& graph) {
    for (onnx::TensorProto& weight : *graph.mutable_initializer()) {
        if (needsOnlyType(weight))
            takeOnnxData(weight);
    }
    for (onnx::NodeProto& node : *graph.mutable_node()) {
        for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
            if (node.op_type() == "Constant" && needsOnlyType(attribute.t()))
                takeOnnxData(*attribute.mutable_t());
        }
    }
}

} // namespace

onnx::TensorProto takeOnnxData(onnx::TensorProto& tensor) {
    onnx::TensorProto other;
    other.set_name(tensor.name());
    other.set_data_type(tensor.data_type());
    *other.mutable_dims() = tensor.dims();
    tensor.Swap(&other);
    return other;
}

Path findOnnxHelper(const Path& module) {
    const Path installed = module.parent_path().parent_path() / "libexec" / helperName;
    for (const Path& place : {installed, module.parent_path() / helperName}) {
        if (std::error_code ignored; std::filesystem::exists(place, ignored))
            return place;
    }
    fail("Tensoryard's installation is incomplete: the helper program {} is missing", installed.string());
}

void OnnxHelper::start() {
    if (child_)
        return;
    if (program_.empty())
        program_ = findOnnxHelper(loadedModulePath());
    child_ = std::make_unique<ChildProcess>(Texts{program_.string()}, ChildProcess::Ties::None);
}

void OnnxHelper::stop() {
    child_.reset();
    hasGreeted_ = false;
    unread_.clear();
}

/// Gives fewer bytes if the helper has ended.
std::string OnnxHelper::read(std::size_t count) {
    while (unread_.size() < count) {
        if (!child_->awaitOutput(timeout_)) {
            stop();
            throw OnnxFault("ONNX's own library hangs on it");
        }
        const std::string bytes = child_->read();
        if (bytes.empty())
            break;
        unread_ += bytes;
    }
    std::string taken = unread_.substr(0, count);
    unread_.erase(0, count);
    return taken;
}

/// The greeting tells a broken installation from a crash, which would be blamed on the model.
void OnnxHelper::awaitGreeting() {
    const std::string greeting = read(onnxHelperGreeting.size());
    hasGreeted_ = greeting == onnxHelperGreeting;
    if (hasGreeted_)
        return;
    const std::string complaint =
        greeting.empty() ? child_->wait().errorOutput : "it is not from this version of Tensoryard";
    stop();
    fail("{} could not be started: {}", program_.string(),
         trimmed(complaint).empty() ? "it ended at once" : trimmed(complaint));
}

std::string OnnxHelper::exchange(const OnnxFrame& request) {
    start();
    if (!hasGreeted_)
        awaitGreeting();
    writeOnnxFrame(request, [this](std::string_view bytes) { child_->write(bytes); });
    std::optional<OnnxFrame> reply = readOnnxFrame([this](std::size_t count) { return read(count); });
    if (!reply || reply->parts.size() != 1) {
        stop();
        throw OnnxFault("ONNX's own library crashes on it");
    }
    if (reply->kind != OnnxFrameKind::Answer)
        throw OnnxFault(reply->parts[0]);
    return std::move(reply->parts[0]);
}

template <class Answer>
Answer OnnxHelper::ask(const OnnxFrame& request) {
    Answer answer;
    if (!answer.ParseFromString(exchange(request)))
        throw OnnxFault("ONNX's own library crashes on it");
    return answer;
}

onnx::GraphProto OnnxHelper::inferTypes(onnx::ModelProto model) {
    forEachOnnxGraph(*model.mutable_graph(), dropUnneededData);
    return ask<onnx::GraphProto>({OnnxFrameKind::InferTypes, {requestPart(model)}});
}

onnx::ModelProto OnnxHelper::convert(onnx::ModelProto model, int opset) {
    // Large weights stay here, and are put back by name. So a name that is used twice keeps its data.
    std::map<std::string, int> uses;
    for (const onnx::TensorProto& weight : model.graph().initializer())
        ++uses[weight.name()];
    std::map<std::string, onnx::TensorProto> kept;
    for (onnx::TensorProto& weight : *model.mutable_graph()->mutable_initializer()) {
        if (const std::string name = weight.name(); uses[name] == 1 && needsOnlyType(weight))
            kept[name] = takeOnnxData(weight);
    }
    auto converted =
        ask<onnx::ModelProto>({OnnxFrameKind::Convert, {requestPart(model), std::to_string(opset)}});
    for (onnx::TensorProto& weight : *converted.mutable_graph()->mutable_initializer()) {
        if (auto whole = kept.extract(weight.name()))
            weight = std::move(whole.mapped());
    }
    converted.mutable_metadata_props()->Swap(model.mutable_metadata_props());
    return converted;
}

onnx::FunctionProto OnnxHelper::buildFunction(const onnx::NodeProto& node, int opset,
                                              const std::vector<onnx::TypeProto>& inputs) {
    OnnxFrame request{OnnxFrameKind::BuildFunction, {requestPart(node), std::to_string(opset)}};
    for (const onnx::TypeProto& input : inputs)
        request.parts.push_back(requestPart(input));
    return ask<onnx::FunctionProto>(request);
}

void OnnxHelper::check(const onnx::ModelProto& model, const onnx::TypeProto& standIn) {
    exchange({OnnxFrameKind::Check, {requestPart(model), requestPart(standIn)}});
}

} // namespace ty
