#include "engine/ir/node_context.h"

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

const Attribute* NodeContext::findAttribute(std::string_view name) const {
    if (const auto found = node_->attributes.find(name); found != node_->attributes.end())
        return &found->second;
    const AttributeSpec* spec = definition_->attribute(name);
    return spec && spec->fallback ? &*spec->fallback : nullptr;
}

std::vector<Tensor> evaluate(const NodeContext& context) {
    std::vector<TensorType> types = context.definition().infer(context);
    types.resize(context.node().outputs.size());

    KernelBuffers buffers;
    for (int port = 0; port < context.node().inputCount(); ++port)
        buffers.inputs.push_back(context.has(port) ? context.constant(port)->bytes().data() : nullptr);
    // The tensors are written just after they are made, before anyone else has seen them.
    std::vector<Tensor> results;
    results.reserve(types.size());
    for (const TensorType& type : types)
        results.emplace_back(type.element, toExtents(type.shape),
                             [&](std::byte* data) { buffers.outputs.push_back(data); });
    context.definition().kernel(context)(buffers);
    return results;
}

} // namespace ty
