#include "engine/io/document/metadata_json.h"

#include <nlohmann/json.hpp>

namespace ty {
namespace {

template <class T>
void putIfSet(Json& json, const char* key, const T& value) {
    if (value != T())
        json[key] = value;
}

Json annotationToJson(const Annotation& annotation) {
    Json json = Json::object();
    putIfSet(json, "doc", annotation.doc);
    for (const auto& [key, value] : annotation.properties)
        json["properties"][key] = value;
    return json;
}

Annotation annotationFromJson(const Json& json) {
    Annotation annotation{json.value("doc", "")};
    const Json properties = json.value("properties", Json::object());
    for (const auto& [key, value] : properties.get_ref<const Json::object_t&>())
        annotation.properties.emplace_back(key, value.get<std::string>());
    return annotation;
}

Json declaredTypeToJson(const DeclaredType& type) {
    Json json{{"element", type.element}};
    putIfSet(json, "within", type.containers);
    if (type.shape)
        json["shape"] = shapeToJson(*type.shape);
    return json;
}

DeclaredType declaredTypeFromJson(const Json& json) {
    return {json.value("within", Texts()), json.at("element").get<int>(),
            json.contains("shape") ? std::optional(shapeFromJson(json["shape"])) : std::nullopt};
}

template <class Map, class Convert>
void readNamed(const Json& json, const char* key, Map& map, const Convert& convert) {
    const Json entries = json.value(key, Json::object());
    for (const auto& [name, entry] : entries.get_ref<const Json::object_t&>())
        map[name] = convert(entry);
}

} // namespace

Json metadataToJson(const Metadata& metadata) {
    Json json = annotationToJson(metadata.model);
    putIfSet(json, "opsets", metadata.opsets);
    putIfSet(json, "ir_version", metadata.irVersion);
    putIfSet(json, "producer", metadata.producer);
    putIfSet(json, "producer_version", metadata.producerVersion);
    putIfSet(json, "domain", metadata.domain);
    putIfSet(json, "model_version", metadata.modelVersion);
    putIfSet(json, "graph_name", metadata.graphName);
    putIfSet(json, "functions", metadata.functions);
    if (!metadata.graph.empty())
        json["graph"] = annotationToJson(metadata.graph);
    for (const auto& [name, type] : metadata.types)
        addNewKey(json["types"], name, declaredTypeToJson(type));
    for (const auto& [name, annotation] : metadata.values)
        addNewKey(json["values"], name, annotationToJson(annotation));
    for (const auto& [name, annotation] : metadata.nodes)
        addNewKey(json["nodes"], name, annotationToJson(annotation));
    return json;
}

Metadata metadataFromJson(const Json& json) {
    Metadata metadata;
    readingJson([&] {
        metadata = {.irVersion = json.value("ir_version", std::int64_t{0}),
                    .producer = json.value("producer", ""),
                    .producerVersion = json.value("producer_version", ""),
                    .domain = json.value("domain", ""),
                    .modelVersion = json.value("model_version", std::int64_t{0}),
                    .graphName = json.value("graph_name", ""),
                    .model = annotationFromJson(json),
                    .graph = annotationFromJson(json.value("graph", Json::object()))};
        readNamed(json, "opsets", metadata.opsets,
                  [](const Json& entry) { return entry.get<std::int64_t>(); });
        readNamed(json, "functions", metadata.functions,
                  [](const Json& entry) { return entry.get<std::string>(); });
        readNamed(json, "types", metadata.types, declaredTypeFromJson);
        readNamed(json, "values", metadata.values, annotationFromJson);
        readNamed(json, "nodes", metadata.nodes, annotationFromJson);
    });
    return metadata;
}

} // namespace ty
