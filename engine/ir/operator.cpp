#include "engine/ir/operator.h"

#include "engine/core/error.h"

#include <algorithm>

namespace ty {

std::string_view nameOf(Category category) {
    constexpr std::array names{"Data",      "Layers", "Control", "Activate",
                               "Normalise", "Pool",   "Combine", "Reshape"};
    return names[static_cast<std::size_t>(category)];
}

const InputPort* Operator::inputPort(int port) const {
    if (port < std::ssize(inputs))
        return &inputs[port];
    return isVariadic() ? &inputs.back() : nullptr;
}

std::string Operator::inputName(int port) const {
    const InputPort* input = inputPort(port);
    return input && !input->variadic ? input->name : std::format("input {}", port);
}

const AttributeSpec* Operator::attribute(std::string_view name) const {
    const auto found = std::ranges::find(attributes, name, &AttributeSpec::name);
    return found == attributes.end() ? nullptr : &*found;
}

const Operator* Registry::find(const Node& node) const {
    const auto found = std::ranges::find_if(operators_, [&](const Operator& candidate) {
        return candidate.type == node.op && candidate.domain == node.domain;
    });
    return found == operators_.end() ? nullptr : &*found;
}

const Operator& Registry::get(std::string_view type) const {
    const auto found = std::ranges::find(operators_, type, &Operator::type);
    if (found == operators_.end())
        fail("unknown operator '{}'", type);
    return *found;
}

NodeId addNode(Graph& graph, const Operator& definition, const std::string& name) {
    Node node{.name = name, .op = definition.type, .domain = definition.domain};
    for (int number = 1; node.name.empty(); ++number) {
        if (std::string candidate = definition.namePrefix + std::to_string(number);
            !graph.findNode(candidate))
            node.name = std::move(candidate);
    }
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
    return id;
}

} // namespace ty
