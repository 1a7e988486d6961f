#include "engine/passes/node_builder.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

/// The first opset that has the operator with these attributes.
int firstOpsetWith(const Operator& definition, const Attributes& attributes) {
    int first = definition.opsets.first;
    for (const std::string& name : attributes | std::views::keys)
        first = std::max(first, definition.attribute(name)->opsets.first);
    return first;
}

} // namespace

Binding NodeBuilder::constant(const std::string& suffix, const Tensor& tensor) const {
    const std::string name = unusedName(origin_.name + "." + suffix, [this](const std::string& taken) {
        return graph_.weights().contains(taken);
    });
    graph_.setWeight(name, {tensor});
    return {name};
}

Value NodeBuilder::add(const std::string& suffix, std::string_view op, std::vector<Source> inputs,
                       Attributes attributes) const {

    const Operator& definition = registry_.get(op);
    std::erase_if(attributes, [&](const auto& entry) { return !definition.attribute(entry.first); });

    const int opset = origin_.domain.empty() ? origin_.opset : defaultOpset;
    return {
        graph_.add({.name = origin_.name + "_" + suffix,
                    .op = definition.type,
                    .domain = definition.domain,
                    .opset = std::max({opset, leastOpset_, firstOpsetWith(definition, attributes)}),
                    .attributes = std::move(attributes),
                    .inputs = std::move(inputs),
                    .outputs = Texts(std::ranges::count(definition.outputs, false, &OutputPort::optional)),
                    .parent = origin_.parent,
                    .standsFor = origin_.origins(),
                    .gradientOf = origin_.gradientOf}),
        0};
}

Source NodeBuilder::sizes(const std::string& suffix, const Shape& elements, const TensorType& type) const {
    if (isConcrete(elements))
        return constant(suffix, Tensor::generate(type.element, toExtents(type.shape),
                                                 [&](std::int64_t at) { return elements[at].size(); }));
    return add(suffix, own::sizes.type, {},
               {{"elements", elements},
                {"shape", type.shape},
                {"to", std::int64_t{traitsOf(type.element).onnxCode}}});
}

Value NodeBuilder::cast(const std::string& suffix, const Source& source, ElementType to) const {
    return add(suffix, "Cast", {source}, {{"to", std::int64_t{traitsOf(to).onnxCode}}});
}

void NodeBuilder::replaceOrigin(Value result) const {
    const Node added = graph_.node(result.node);
    graph_.update(origin_.id, [&](Node& node) {
        node.op = added.op;
        node.domain = added.domain;
        node.opset = added.opset;
        node.attributes = added.attributes;
        node.inputs = added.inputs;
        node.standsFor = added.standsFor;
    });
    graph_.removeUnread(added.id);
}

} // namespace ty
