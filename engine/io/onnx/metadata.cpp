#include "engine/io/onnx/metadata.h"

#include "engine/analysis/analysis.h"
#include "engine/core/text.h"
#include "engine/io/document/graph_json.h"
#include "engine/io/onnx/types.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

/// The attributes of an Input or Output that ONNX has no place for, and that are not only about its samples.
const std::set<std::string>& interfaceSettings() {
    static const std::set<std::string> names = [] {
        std::set<std::string> all{"classes", "entries"};
        for (const auto& group : {ops::pictureAttributes(), ops::textAttributes(), ops::soundAttributes(),
                                  ops::tableAttributes(), ops::presentationAttributes()})
            std::ranges::transform(group, std::inserter(all, all.end()), &AttributeSpec::name);
        all.erase("text");
        return all;
    }();
    return names;
}

std::string settingsKeyOf(const Node& node) {
    return std::format("tensoryard.{}:{}", lowerCase(node.op), interfaceName(node));
}

/// The settings are plain JSON values, without a document's type tags, because other tools read them.
Json interfaceSettingsToJson(const Node& node) {
    Json settings = Json::object();
    for (const std::string& name : interfaceSettings()) {
        const auto* whole = attributeOf<std::int64_t>(node, name);
        if (whole && *whole >= 0)
            settings[name] = *whole;
        else if (const auto* text = attributeOf<std::string>(node, name))
            settings[name] = *text;
        else if (const auto* texts = attributeOf<Texts>(node, name))
            settings[name] = *texts;
        else if (const auto* wholes = attributeOf<Integers>(node, name))
            settings[name] = *wholes;
        else if (const auto* file = attributeOf<Tensor>(node, name))
            settings[name] = validUtf8(std::string(asText(file->bytes())));
        else if (const auto* number = attributeOf<float>(node, name))
            settings[name] = realToJson(*number);
        else if (const auto* numbers = attributeOf<Reals>(node, name))
            std::ranges::transform(*numbers, std::back_inserter(settings[name] = Json::array()), realToJson);
    }
    return settings;
}

Attribute interfaceSettingFromJson(const Json& json, AttributeKind kind) {
    switch (kind) {
    case AttributeKind::Integer: return json.get<std::int64_t>();
    case AttributeKind::Real: return json.get<float>();
    case AttributeKind::RealList: return json.get<Reals>();
    case AttributeKind::IntegerList: return json.get<Integers>();
    case AttributeKind::Values: return bytesAsTensor(json.get<std::string>());
    case AttributeKind::TextList: return json.get<Texts>();
    default: return json.get<std::string>();
    }
}

/// Applies the settings in the JSON `text` to the node. Returns false if any of them is invalid for it.
bool takeInterfaceSettings(Node& node, const Operator& definition, const std::string& text) {
    try {
        const Json settings = parseJson(text);
        readingJson([&] {
            for (const auto& [name, value] : settings.get_ref<const Json::object_t&>()) {
                const AttributeSpec* spec = definition.attribute(name);
                const bool isTensorsLength = name == "entries" && !node.attributes.contains(name);
                if (!spec || !interfaceSettings().contains(name) || isTensorsLength)
                    fail("it has no setting '{}'", name);
                node.attributes[name] = interfaceSettingFromJson(value, spec->kind);
            }
        });
        checkAttributes(node, definition);
        return true;
    } catch (const Error&) {
        return false;
    }
}

template <class Proto>
Annotation annotationOf(const Proto& proto) {
    Annotation annotation{validUtf8(proto.doc_string())};
    for (const auto& entry : proto.metadata_props())
        annotation.properties.emplace_back(validUtf8(entry.key()), validUtf8(entry.value()));
    return annotation;
}

template <class Proto>
void noteAnnotation(const Proto& proto, const std::string& name, std::map<std::string, Annotation>& all) {
    if (!proto.doc_string().empty() || proto.metadata_props_size() > 0)
        all[validUtf8(name)] = annotationOf(proto);
}

/// ONNX allows each key once, so a later property replaces an earlier one.
template <class Proto>
void annotate(Proto& proto, const Annotation& annotation) {
    if (!annotation.doc.empty())
        proto.set_doc_string(annotation.doc);
    for (const auto& [key, value] : annotation.properties) {
        auto& entries = *proto.mutable_metadata_props();
        const auto old = std::find_if(entries.begin(), entries.end(),
                                      [&](const auto& entry) { return entry.key() == key; });
        auto& entry = old == entries.end() ? *entries.Add() : *old;
        entry.set_key(key);
        entry.set_value(value);
    }
}

template <class Proto>
void annotateByName(Proto& proto, const std::string& name, const std::map<std::string, Annotation>& all) {
    if (const auto found = all.find(name); found != all.end())
        annotate(proto, found->second);
}

} // namespace

Metadata readOnnxMetadata(onnx::ModelProto& proto) {
    Metadata metadata{.irVersion = proto.ir_version(),
                      .producer = validUtf8(proto.producer_name()),
                      .producerVersion = validUtf8(proto.producer_version()),
                      .domain = validUtf8(proto.domain()),
                      .modelVersion = proto.model_version(),
                      .graphName = validUtf8(proto.graph().name()),
                      .model = annotationOf(proto),
                      .graph = annotationOf(proto.graph())};
    for (const auto& entry : proto.opset_import())
        metadata.opsets[entry.domain() == "ai.onnx" ? "" : validUtf8(entry.domain())] = entry.version();
    for (const onnx::FunctionProto& function : proto.functions())
        metadata.functions[validUtf8(function.name())] = validUtf8(function.domain());
    const auto noteValue = [&](const onnx::ValueInfoProto& value) {
        noteAnnotation(value, value.name(), metadata.values);
        metadata.types.emplace(validUtf8(value.name()), declaredTypeOf(value.type()));
    };
    std::ranges::for_each(proto.graph().input(), noteValue);
    // PyTorch's exporter records in value_info what each initializer was computed from.
    std::set<std::string_view> initializers;
    for (const onnx::TensorProto& initializer : proto.graph().initializer())
        initializers.insert(initializer.name());
    for (const onnx::ValueInfoProto& value : proto.graph().value_info()) {
        if (initializers.contains(value.name()))
            noteAnnotation(value, value.name(), metadata.values);
    }
    forEachOnnxGraph(*proto.mutable_graph(), [&](const onnx::GraphProto& graph) {
        std::ranges::for_each(graph.output(), noteValue);
        for (const onnx::NodeProto& node : graph.node()) {
            if (node.output_size() > 0 && !node.output(0).empty())
                noteAnnotation(node, node.output(0), metadata.nodes);
        }
    });
    return metadata;
}

void adoptInterfaceSettings(Model& model, const Registry& registry) {
    auto& properties = model.metadata.model.properties;
    for (const NodeId id : model.graph.nodeIds()) {
        if (!model.graph.node(id).is(own::input) && !model.graph.node(id).is(own::output))
            continue;
        Node node = model.graph.node(id);
        const auto found =
            std::ranges::find(properties, settingsKeyOf(node), [](const auto& entry) { return entry.first; });
        if (found != properties.end() && takeInterfaceSettings(node, *registry.find(node), found->second)) {
            model.graph.put(std::move(node));
            properties.erase(found);
        }
    }
}

void writeOnnxMetadata(onnx::ModelProto& proto, const Metadata& metadata, const Graph& graph) {
    const bool isImported = metadata.irVersion > 0;
    proto.set_producer_name(isImported ? metadata.producer : "Tensoryard");
    proto.set_producer_version(metadata.producerVersion);
    proto.set_domain(metadata.domain);
    proto.set_model_version(metadata.modelVersion);
    Annotation annotation = metadata.model;
    for (const Node& node : graph.nodes()) {
        if (!node.is(own::input) && !node.is(own::output))
            continue;
        if (const Json settings = interfaceSettingsToJson(node); !settings.empty())
            annotation.properties.emplace_back(settingsKeyOf(node), settings.dump());
    }
    annotate(proto, annotation);

    onnx::GraphProto& main = *proto.mutable_graph();
    if (!metadata.graphName.empty())
        main.set_name(metadata.graphName);
    annotate(main, metadata.graph);
    for (auto* values : {main.mutable_input(), main.mutable_output()}) {
        for (onnx::ValueInfoProto& value : *values)
            annotateByName(value, value.name(), metadata.values);
    }
    forEachOnnxGraph(main, [&](onnx::GraphProto& inner) {
        for (onnx::NodeProto& node : *inner.mutable_node()) {
            if (node.output_size() > 0)
                annotateByName(node, node.output(0), metadata.nodes);
        }
    });
}

} // namespace ty
