#include "engine/io/onnx/types.h"

#include "engine/core/text.h"
#include "engine/formats/json.h"

#include <onnx/onnx_pb.h>

namespace ty {
namespace {

constexpr std::string_view mapContainer = "map:";

} // namespace

DeclaredType declaredTypeOf(const onnx::TypeProto& proto) {
    DeclaredType type;
    const onnx::TypeProto* inner = &proto;
    for (;;) {
        if (inner->has_optional_type()) {
            type.containers.emplace_back("optional");
            inner = &inner->optional_type().elem_type();
        } else if (inner->has_sequence_type()) {
            type.containers.emplace_back("sequence");
            inner = &inner->sequence_type().elem_type();
        } else if (inner->has_map_type()) {
            type.containers.push_back(std::format("{}{}", mapContainer, inner->map_type().key_type()));
            inner = &inner->map_type().value_type();
        } else {
            break;
        }
    }
    type.element = inner->tensor_type().elem_type();
    if (inner->tensor_type().has_shape()) {
        Shape& shape = type.shape.emplace();
        for (const auto& dim : inner->tensor_type().shape().dim())
            shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0
                                ? Dim(dim.dim_value())
                                : Dim::named(validUtf8(dim.dim_param())));
    }
    return type;
}

DeclaredType declaredTypeOf(const TensorType& type) {
    if (!type.isTable())
        return type.isNone() ? DeclaredType() : DeclaredType{{}, traitsOf(type.element).onnxCode, type.shape};
    return {{"sequence"}, type.entries.empty() ? 0 : std::max(traitsOf(type.entries[0].element).onnxCode, 0)};
}

DeclaredType declaredTypeOfInput(const Graph& graph, const Node& input) {
    const auto* name = attributeOf<std::string>(input, "type");
    const auto element = name ? findElementType(&ElementTraits::name, *name) : std::nullopt;
    DeclaredType type{.element = traitsOf(element.value_or(ElementType::F32)).onnxCode};
    if (const auto* shape = attributeOf<Shape>(input, "shape"))
        type.shape = *shape;
    else if (const Tensor* fallback = graph.boundTensor(input, 0))
        type.shape = fallback->type().shape;
    if (const auto* optional = attributeOf<std::int64_t>(input, "optional"); optional && *optional != 0)
        type.containers.emplace_back("optional");
    if (input.attributes.contains("entries"))
        type.containers.emplace_back("sequence");
    return type;
}

std::optional<int> keyTypeOfMap(std::string_view container) {
    if (!container.starts_with(mapContainer))
        return std::nullopt;
    return parseNumber<int>(container.substr(mapContainer.size())).value_or(0);
}

void fillOnnxType(onnx::TypeProto& proto, const DeclaredType& type) {
    proto.Clear();
    onnx::TypeProto* inner = &proto;
    for (const std::string_view container : type.containers) {
        if (const std::optional<int> key = keyTypeOfMap(container)) {
            inner->mutable_map_type()->set_key_type(*key);
            inner = inner->mutable_map_type()->mutable_value_type();
        } else {
            inner = container == "optional" ? inner->mutable_optional_type()->mutable_elem_type()
                                            : inner->mutable_sequence_type()->mutable_elem_type();
        }
    }
    inner->mutable_tensor_type()->set_elem_type(type.element);
    if (!type.shape)
        return;
    onnx::TensorShapeProto& shape = *inner->mutable_tensor_type()->mutable_shape();
    for (const Dim& dim : *type.shape) {
        auto& written = *shape.add_dim();
        if (dim.isKnown())
            written.set_dim_value(dim.size());
        else if (dim.isSymbol())
            written.set_dim_param(dim.symbol());
    }
}

void forEachOnnxGraph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit) {
    visit(graph);
    for (onnx::NodeProto& node : *graph.mutable_node())
        forEachGraphIn(node, visit);
}

void forEachGraphIn(onnx::NodeProto& node, const std::function<void(onnx::GraphProto&)>& visit) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g())
            forEachOnnxGraph(*attribute.mutable_g(), visit);
        for (onnx::GraphProto& inner : *attribute.mutable_graphs())
            forEachOnnxGraph(inner, visit);
    }
}

} // namespace ty
