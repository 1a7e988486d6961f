#include "engine/io/onnx/weight_record.h"

#include "engine/io/document/graph_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr auto weightRecordKey = "tensoryard.weights";

} // namespace

Metadata withWeightRecord(const Model& model, const Graph& exported) {
    Json weights = Json::array();
    for (const auto& [name, weight] : model.graph.weights()) {
        if (!isFloat(weight.tensor.element()) || !exported.weights().contains(name))
            continue;
        weights.push_back({{"name", name}});
        weights.back().update(weightToJson(weight));
    }
    Metadata metadata = model.metadata;
    if (!weights.empty())
        metadata.model.properties.emplace_back(
            weightRecordKey, Json{{"version", weightRecordVersion}, {"weights", std::move(weights)}}.dump());
    return metadata;
}

bool adoptWeightRecord(Model& model) {
    auto& properties = model.metadata.model.properties;
    const auto found =
        std::ranges::find(properties, weightRecordKey, [](const auto& entry) { return entry.first; });
    if (found == properties.end())
        return false;
    Graph graph = model.graph;
    try {
        const Json record = parseJson(found->second);
        readingJson([&] {
            requireReadableVersion(record, weightRecordVersion);
            for (const Json& entry : record.at("weights")) {
                if (const auto name = entry.at("name").get<std::string>(); graph.weights().contains(name))
                    graph.setWeight(name, weightFromJson(entry, graph.weights().at(name).tensor));
            }
        });
    } catch (const Error&) {
        return false; // The model still runs, with weight roles inferred as for any other import.
    }
    model.graph = std::move(graph);
    properties.erase(found);
    return true;
}

} // namespace ty
