#include "engine/ir/appending.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ty {

const Operator& definitionNamed(const Registry& registry, OperatorName name) {
    const Operator* definition =
        registry.find({.op = std::string(name.type), .domain = std::string(name.domain)});
    if (!definition)
        throw std::logic_error("there is no operator " + std::string(name.type));
    return *definition;
}

Value appendNode(Graph& graph, const std::string& name, const Operator& definition,
                 std::vector<Source> inputs, Attributes attributes, NodeId parent) {
    return {graph.add({.name = name,
                       .op = definition.type,
                       .domain = definition.domain,
                       .opset = std::clamp(defaultOpset, definition.opsets.first, definition.opsets.last),
                       .attributes = std::move(attributes),
                       .inputs = std::move(inputs),
                       .outputs = Texts(std::ranges::count(definition.outputs, false, &OutputPort::optional)),
                       .parent = parent}),
            0};
}

std::map<NodeId, NodeId> appendGraph(Graph& graph, const Graph& other) {
    std::map<std::string, std::string> weights;
    for (const auto& [name, weight] : other.weights()) {
        weights[name] = unusedName(name, [&](const std::string& taken) {
            const auto same = graph.weights().find(taken);
            return same != graph.weights().end() &&
                   same->second.tensor.contentHash() != weight.tensor.contentHash();
        });
        graph.setWeight(weights[name], weight);
    }
    std::map<NodeId, NodeId> ids;
    for (const Node& node : other.nodes())
        ids[node.id] = graph.add({.name = node.name});
    for (Node node : other.nodes()) {
        node.id = ids.at(node.id);
        node.name = graph.node(node.id).name;
        node.parent = node.parent == topLevel ? topLevel : ids.at(node.parent);
        for (int port = gatePort; port < node.inputCount(); ++port) {
            if (const Value* wire = node.wire(port))
                node.setInput(port, Value{ids.at(wire->node), wire->port});
            else if (const std::string* weight = node.boundWeight(port))
                node.setInput(port, Binding{weights.at(*weight)});
        }
        graph.put(std::move(node));
    }
    return ids;
}

void rewireReaders(Graph& graph, const std::map<Value, Source>& replacements) {
    for (const NodeId id : graph.nodeIds()) {
        for (const int port : graph.node(id).wiredPorts()) {
            if (const auto found = replacements.find(*graph.node(id).wire(port)); found != replacements.end())
                graph.connect({id, port}, found->second);
        }
    }
}

} // namespace ty
