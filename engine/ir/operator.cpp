#include "engine/ir/operator.h"

#include "engine/core/error.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty {

std::string_view nameOf(Category category) {
    constexpr std::array names{"Data",     "Layers",    "Control", "Blocks",  "My modules",
                               "Activate", "Normalise", "Pool",    "Combine", "Losses",
                               "Reshape",  "Maths",     "Logic",   "Tables",  "Strings",
                               "Select",   "Reduce",    "Vision",  "Signal",  "Quantise"};
    return names[static_cast<std::size_t>(category)];
}

const InputPort* Operator::inputPort(int port) const {
    if (port == gatePort)
        return nullptr;
    if (port < std::ssize(inputs))
        return &inputs[port];
    return isVariadic() ? &inputs.back() : nullptr;
}

std::string Operator::inputName(int port) const {
    if (port == gatePort)
        return "gate";
    const InputPort* input = inputPort(port);
    return input && !input->variadic ? input->name : std::format("input {}", port);
}

const OutputPort* Operator::outputPort(int port) const {
    if (port < std::ssize(outputs))
        return &outputs[port];
    return !outputs.empty() && outputs.back().variadic ? &outputs.back() : nullptr;
}

const AttributeSpec* Operator::attribute(std::string_view name) const {
    const auto found = std::ranges::find(attributes, name, &AttributeSpec::name);
    return found == attributes.end() ? nullptr : &*found;
}

PortKind kindOfPort(const Node& node, const Operator& definition, int port) {
    const BackwardOf* forward = node.backwardOf.get();
    const InputPort* input = forward && port < forward->outputPort() ? forward->definition->inputPort(port)
                                                                     : definition.inputPort(port);
    if (input && !input->sizedBy.empty() && node.attributes.contains(input->sizedBy))
        return PortKind::Parameter;
    return input ? input->kind : PortKind::Data;
}

void Registry::add(Operator definition) {
    std::deque<Operator>& list = definition.isInternal ? internal_ : operators_;
    const Operator& added = list.emplace_back(std::move(definition));
    byType_.emplace(added.type, &added);
}

const Operator* Registry::find(const Node& node) const {
    const auto found = byType_.find(node.op);
    if (found == byType_.end() || found->second->domain != node.domain)
        return nullptr;
    const bool isFromPass = !node.standsFor.empty();
    return found->second->isInternal && !isFromPass ? nullptr : found->second;
}

const Operator& Registry::get(std::string_view type) const {
    const auto found = byType_.find(type);
    if (found == byType_.end())
        fail("unknown operator '{}'", type);
    return *found->second;
}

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
    if (definition.furnish)
        definition.furnish(graph, id);
    if (parent != topLevel)
        fitPorts(graph, parent);
    return id;
}

Value addHelper(Graph& graph, const Node& origin, const Operator& definition, std::vector<Source> inputs,
                Attributes attributes) {
    // The count keeps the name unique without a search.
    return {graph.add({.name = std::format("{}#{}", origin.name, graph.size()),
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
