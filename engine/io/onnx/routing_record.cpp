#include "engine/io/onnx/routing_record.h"

#include "engine/analysis/analysis.h"
#include "engine/analysis/control_flow.h"
#include "engine/core/text.h"
#include "engine/io/document/graph_json.h"
#include "engine/io/onnx/types.h"
#include "engine/ir/routing.h"
#include "engine/ir/topology.h"
#include "engine/ir/verifier.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

constexpr auto routingRecordKey = "tensoryard.routing";

bool isSwitchOrMerge(const Node& node) { return node.is(own::switchNode) || node.is(own::merge); }

/// An import names Inputs and Outputs as the file's callers do, and other nodes as the file does.
Json recordedNode(const Node& node) {
    const bool isOfInterface = node.is(own::input) || node.is(own::output);
    return {{"name", validUtf8(isOfInterface ? interfaceName(node) : node.name)}, {"op", validUtf8(node.op)}};
}

Json recordedSource(const Graph& graph, const Source& source) {
    if (const auto* binding = std::get_if<Binding>(&source))
        return {{"weight", validUtf8(binding->weight)}};
    const auto* value = std::get_if<Value>(&source);
    if (!value)
        return nullptr;
    Json json = recordedNode(graph.node(value->node));
    json["port"] = value->port;
    return json;
}

class RoutingRestorer {
public:
    RoutingRestorer(Graph imported, const Json& entries) : graph_(std::move(imported)), entries_(entries) {
        for (const Node& node : graph_.nodes()) {
            if (const Json key = recordedNode(node); node.parent == topLevel && !isSwitchOrMerge(node))
                ids_[key] = node.id;
        }
    }

    Graph run() && {
        for (const Json& entry : entries_) {
            if (entry.contains("outputs"))
                addSwitchOrMerge(entry);
        }
        for (const Json& entry : entries_) {
            std::vector<Source> inputs;
            for (const Json& input : entry.at("inputs"))
                inputs.push_back(sourceOf(input));
            graph_.update(idOf(entry), [&](Node& node) {
                node.inputs = std::move(inputs);
                node.setInput(gatePort, sourceOf(entry.value("gate", Json())));
            });
        }
        verify(graph_);
        // What stood for the Switches and Merges is no longer read, and their names are free again.
        std::vector<NodeId> roots;
        for (const OperatorName interface : {own::input, own::output})
            std::ranges::transform(graph_.nodesOf(interface), std::back_inserter(roots), &Node::id);
        keepOnly(graph_, neededBy(graph_, roots));
        for (const auto& [id, name] : wantedNames_) {
            if (graph_.contains(id) && !graph_.findNode(name))
                graph_.update(id, [&](Node& node) { node.name = name; });
        }
        return std::move(graph_);
    }

private:
    static Json keyOf(const Json& entry) { return {{"name", entry.at("name")}, {"op", entry.at("op")}}; }

    NodeId idOf(const Json& entry) const {
        const auto found = ids_.find(keyOf(entry));
        if (found == ids_.end())
            fail("the file lacks a node of its record");
        return found->second;
    }

    Source sourceOf(const Json& json) const {
        if (json.is_null())
            return {};
        if (json.contains("weight"))
            return Binding{json.at("weight").get<std::string>()};
        return Value{idOf(json), json.at("port").get<int>()};
    }

    void addSwitchOrMerge(const Json& entry) {
        Node node{.name = entry.at("name"),
                  .op = entry.at("op"),
                  .domain = std::string(ownDomain),
                  .outputs = Texts(std::clamp(entry.at("outputs").get<int>(), 2, maxSwitchPorts))};
        if (!isSwitchOrMerge(node))
            fail("a record adds only Switches and Merges");
        if (entry.contains("ports"))
            node.attributes["ports"] = entry.at("ports").get<std::int64_t>();
        if (entry.contains("in_training"))
            node.attributes["in_training"] = entry.at("in_training").get<std::string>();
        const NodeId id = ids_[keyOf(entry)] = graph_.add(node);
        wantedNames_[id] = node.name;
    }

    Graph graph_;
    const Json& entries_;
    std::map<Json, NodeId> ids_; ///< By name and operator.
    std::map<NodeId, std::string> wantedNames_;
};

auto findRoutingRecord(auto& properties) {
    return std::ranges::find(properties, routingRecordKey, [](const auto& entry) { return entry.first; });
}

} // namespace

std::string wiringFingerprintOf(onnx::GraphProto& proto) {
    std::string wiring;
    const auto add = [&](const std::string& text) { wiring += std::format("{}:{}", text.size(), text); };
    forEachOnnxGraph(proto, [&](onnx::GraphProto& graph) {
        for (const onnx::NodeProto& node : graph.node()) {
            add(node.name());
            add(node.op_type());
            std::ranges::for_each(node.input(), add);
            wiring += '>';
            std::ranges::for_each(node.output(), add);
        }
        for (const onnx::ValueInfoProto& output : graph.output())
            add(output.name());
    });
    return hashOf(std::as_bytes(std::span(wiring)));
}

void addRoutingRecord(Metadata& metadata, const Graph& routed, const std::string& fingerprint) {
    Json entries = Json::array();
    Analysis guards;
    for (const NodeId id : topologicalOrder(routed)) {
        const Node& node = routed.node(id);
        assignGuards(routed, node, guards, guards.nodes[id]);
        const auto isRouting = [&](Value value) { return isSwitchOrMerge(routed.node(value.node)); };
        if (!isSwitchOrMerge(node) && guards.of(id).guard.empty() &&
            std::ranges::none_of(node.wires(), isRouting))
            continue;
        Json& entry = entries.emplace_back(recordedNode(node));
        entry["inputs"] = Json::array();
        for (const Source& input : node.inputs)
            entry["inputs"].push_back(recordedSource(routed, input));
        if (node.gate)
            entry["gate"] = recordedSource(routed, *node.gate);
        if (!isSwitchOrMerge(node))
            continue;
        entry["outputs"] = node.outputCount();
        if (const auto* ports = attributeOf<std::int64_t>(node, "ports"))
            entry["ports"] = *ports;
        if (const auto* port = attributeOf<std::string>(node, "in_training"))
            entry["in_training"] = *port;
    }
    metadata.model.properties.emplace_back(
        routingRecordKey,
        Json{{"version", routingRecordVersion}, {"fingerprint", fingerprint}, {"nodes", std::move(entries)}}
            .dump());
}

bool hasRoutingRecord(const Metadata& metadata) {
    return findRoutingRecord(metadata.model.properties) != metadata.model.properties.end();
}

void adoptRoutingRecord(Model& model, const std::string& fingerprint, const Registry& registry) {
    auto& properties = model.metadata.model.properties;
    const std::string text = findRoutingRecord(properties)->second;
    properties.erase(findRoutingRecord(properties));
    try {
        const Json record = parseJson(text);
        readingJson([&] {
            requireReadableVersion(record, routingRecordVersion);
            if (record.at("fingerprint") != fingerprint)
                return;
            Graph restored = RoutingRestorer(model.graph, record.at("nodes")).run();
            if (!analyze(restored, registry).hasErrors())
                model.graph = std::move(restored);
        });
    } catch (const Error&) {
        return;
    }
}

} // namespace ty
