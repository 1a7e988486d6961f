#include "engine/ir/node_context.h"

#include <algorithm>

namespace ty {

const ValueFacts& NodeContext::facts(int port) const {
    if (port < std::ssize(inputs_)) {
        if (const std::optional<ValueFacts>& input = inputs_[port])
            return *input;
    }
    failAt(port, "{} is not connected", definition_->inputName(port));
}

const Tensor* NodeContext::constant(int port) const {
    if (!has(port))
        return nullptr;
    const std::optional<Tensor>& tensor = facts(port).constant;
    return tensor ? &*tensor : nullptr;
}

Shape NodeContext::elements(int port) const {
    const ValueFacts& input = facts(port);
    if (!input.elements.empty())
        return input.elements;
    Shape values(elementCount(extents(port)));
    if (!input.constant || isFloat(input.type.element))
        return values;
    const Tensor wide = input.constant->convertedTo(ElementType::I64);
    std::ranges::transform(wide.values<std::int64_t>(), values.begin(), Dim::ofNumber);
    return values;
}

const Attribute* NodeContext::findAttribute(std::string_view name) const {
    if (const auto found = node_->attributes.find(name); found != node_->attributes.end())
        return &found->second;
    const AttributeSpec* spec = definition_->attribute(name);
    return spec && spec->fallback ? &*spec->fallback : nullptr;
}

NodeContext NodeContext::withTypes(const std::function<TensorType(const TensorType&)>& change) const {
    NodeContext changed = pointedAt(*node_);
    for (std::optional<ValueFacts>& input : changed.inputs_) {
        if (input)
            input->type = change(input->type);
    }
    return changed;
}

NodeContext NodeContext::forward() const {
    const BackwardOf& of = *node_->backwardOf;
    return {of.node, *of.definition, {inputs_.begin(), inputs_.begin() + of.outputPort()}};
}

std::vector<TensorType> NodeContext::outputTypes() const {
    if (!outputs_.empty())
        return outputs_;
    std::vector<TensorType> types = definition_->infer(*this);
    types.resize(node_->outputs.size());
    return types;
}

} // namespace ty
