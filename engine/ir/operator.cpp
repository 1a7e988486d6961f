#include "engine/ir/operator.h"

#include "engine/core/error.h"
#include "engine/ir/foreign_domains.h"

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
    if (find(definition.name()))
        throw std::logic_error(std::format("the operator {} is defined twice", definition.type));
    std::deque<Operator>& list = definition.isInternal ? internal_ : operators_;
    const Operator& added = list.emplace_back(std::move(definition));
    byName_.emplace(added.name(), &added);
}

const Operator* Registry::find(OperatorName name) const {
    const auto found = byName_.find(name);
    return found == byName_.end() ? nullptr : found->second;
}

const Operator* Registry::find(const Node& node) const {
    const Operator* definition = find(node.operatorName());
    const bool isFromPass = !node.standsFor.empty();
    return definition && definition->isInternal && !isFromPass ? nullptr : definition;
}

const Traits& Registry::traitsOf(const Node& node) const {
    static const Traits none;
    const Operator* definition = find(node);
    return definition ? definition->traits : none;
}

const Operator& Registry::get(std::string_view type) const {
    for (const std::string_view domain : {std::string_view(), ownDomain, mlDomain, microsoftDomain}) {
        if (const Operator* definition = find(OperatorName(domain, type)))
            return *definition;
    }
    fail("unknown operator '{}'", type);
}

} // namespace ty
