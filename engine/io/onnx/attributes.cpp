#include "engine/io/onnx/attributes.h"

#include "engine/core/error.h"
#include "engine/formats/json.h"
#include "engine/io/onnx/tensor.h"

#include <algorithm>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

Shape shapeFromOnnx(const onnx::TensorShapeProto& proto) {
    Shape shape;
    for (const auto& dim : proto.dim()) {
        const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
        shape.push_back(fixed ? Dim(dim.dim_value()) : Dim::named(validUtf8(dim.dim_param())));
    }
    return shape;
}

std::optional<Attribute> attributeFromOnnx(const onnx::AttributeProto& proto, const Path& file) {
    using Proto = onnx::AttributeProto;
    switch (proto.type()) {
    case Proto::INT: return std::int64_t{proto.i()};
    case Proto::FLOAT: return proto.f();
    case Proto::STRING: return validUtf8(proto.s());
    case Proto::INTS: return Integers(proto.ints().begin(), proto.ints().end());
    case Proto::FLOATS: return Reals(proto.floats().begin(), proto.floats().end());
    case Proto::TENSOR: return tensorFromOnnx(proto.t(), file);
    case Proto::STRINGS: {
        Texts texts;
        std::ranges::transform(proto.strings(), std::back_inserter(texts), validUtf8);
        return texts;
    }
    default: return std::nullopt;
    }
}

std::set<std::string> namesFreeIn(const onnx::GraphProto& graph) {
    std::set<std::string> names;
    for (const auto& output : graph.output())
        names.insert(output.name());
    for (const auto& node : graph.node()) {
        names.insert(node.input().begin(), node.input().end());
        for (const auto& attribute : node.attribute())
            names.merge(namesCapturedBy(attribute));
    }
    names.erase("");
    for (const auto& input : graph.input())
        names.erase(input.name());
    for (const auto& weight : graph.initializer())
        names.erase(weight.name());
    for (const auto& weight : graph.sparse_initializer())
        names.erase(weight.values().name());
    for (const auto& node : graph.node()) {
        for (const std::string& output : node.output())
            names.erase(output);
    }
    return names;
}

} // namespace

void readOnnxAttribute(const onnx::AttributeProto& proto, const std::string& name, const std::string& op,
                       const Path& file, Attributes& attributes) {
    // Text attributes are UTF-8, while a Constant's strings may hold any bytes.
    if (op == "Constant" && name == "value_string")
        attributes["value"] = Tensor::fromStrings({}, {proto.s()});
    else if (op == "Constant" && name == "value_strings")
        attributes["value"] =
            Tensor::fromStrings({proto.strings_size()}, {proto.strings().begin(), proto.strings().end()});
    else if (op == "Constant" && name == "sparse_value")
        attributes["value"] = denseFromOnnx(proto.sparse_tensor(), file);
    else if (std::optional<Attribute> value = attributeFromOnnx(proto, file))
        attributes[validUtf8(name)] = std::move(*value);
    else {
        const std::string bytes = proto.SerializeAsString();
        attributes[std::string(opaquePrefix) + validUtf8(name)] =
            Tensor::fromBytes(ElementType::U8, {std::ssize(bytes)}, asBytes(bytes));
    }
}

std::set<std::string> namesCapturedBy(const onnx::AttributeProto& proto) {
    std::set<std::string> names = namesFreeIn(proto.g());
    for (const auto& graph : proto.graphs())
        names.merge(namesFreeIn(graph));
    return names;
}

Attributes inputAttributesFromOnnx(const onnx::TypeProto& type) {
    if (type.has_optional_type()) {
        Attributes attributes = inputAttributesFromOnnx(type.optional_type().elem_type());
        attributes["optional"] = std::int64_t{1};
        return attributes;
    }
    const onnx::TypeProto& entry = type.has_sequence_type() ? type.sequence_type().elem_type() : type;
    if (!entry.has_tensor_type())
        fail("this input is a map or a sequence of sequences; only tensors and sequences of them are "
             "supported");
    Attributes attributes{{"type", std::string(nameOf(elementFromOnnx(entry.tensor_type().elem_type())))}};
    if (entry.tensor_type().has_shape())
        attributes["shape"] = shapeFromOnnx(entry.tensor_type().shape());
    if (type.has_sequence_type())
        attributes["entries"] = std::int64_t{-1};
    return attributes;
}

} // namespace ty
