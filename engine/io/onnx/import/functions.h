#pragma once

#include <map>
#include <onnx/onnx_pb.h>

namespace ty {

/// An index of a model's local functions. The model must outlive this object.
class OnnxFunctions {
public:
    /// Throws Error if the model would have too many nodes, or be nested too deep, once every call is
    /// inlined. Functions that call each other can describe far more nodes than a file holds.
    explicit OnnxFunctions(const onnx::ModelProto& model);

    /// The local function that the node calls, or null.
    const onnx::FunctionProto* calledBy(const onnx::NodeProto& node) const;

private:
    using Key = std::tuple<std::string_view, std::string_view, std::string_view>;
    using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

    std::uint64_t countExpanded(const Nodes& nodes, int depth);

    std::map<Key, const onnx::FunctionProto*> byKey_;
    std::map<const Nodes*, std::uint64_t> counts_;
};

} // namespace ty
