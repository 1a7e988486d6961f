// Makes nodes from an operator's definition.

#include "engine/ir/bodies.h"
#include "engine/ir/operator.h"

#include <algorithm>
#include <format>

namespace ty {

NodeId addNode(Graph& graph, const Operator& definition, const std::string& name, NodeId parent) {
    Node node{.name = name.empty() ? numberedPath(graph, parent, definition.namePrefix)
                                   : pathIn(graph, parent, name),
              .op = definition.type,
              .domain = definition.domain,
              .opset = std::clamp(defaultOpset, definition.opsets.first, definition.opsets.last),
              .parent = parent};
    node.outputs.resize(std::ranges::count(definition.outputs, false, &OutputPort::optional));
    node.sizesParameters = static_cast<bool>(definition.parameters);
    for (const AttributeSpec& spec : definition.attributes) {
        if (spec.initial && spec.opsets.contains(node.opset))
            node.attributes.emplace(spec.name, *spec.initial);
    }
    const NodeId id = graph.add(std::move(node));
    for (int port = 0; port < std::ssize(definition.inputs); ++port) {
        if (const InputPort& input = definition.inputs[port]; input.initial)
            graph.bind({id, port}, graph.node(id).name + "." + input.name, {*input.initial});
    }
    if (definition.outputCount)
        graph.update(id, [count = definition.outputCount(graph, graph.node(id))](Node& added) {
            added.outputs.resize(count);
        });
    if (definition.createDefaultBody)
        definition.createDefaultBody(graph, id);
    if (parent != topLevel)
        fitPorts(graph, parent);
    return id;
}

Value addHelper(Graph& graph, const Node& origin, const Operator& definition, std::vector<Source> inputs,
                Attributes attributes) {
    // The next node index makes the name unique without a search.
    return {graph.add({.name = std::format("{}#{}", origin.name, graph.indexLimit()),
                       .op = definition.type,
                       .domain = definition.domain,
                       .attributes = std::move(attributes),
                       .inputs = std::move(inputs),
                       .outputs = Texts(1),
                       .parent = origin.parent,
                       .standsFor = origin.origins()}),
            0};
}

} // namespace ty
