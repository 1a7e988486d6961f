#include "engine/debug/watch.h"

namespace ty {

bool TensorRef::existsIn(const Graph& graph) const {
    const auto exists = [&](Value value) {
        return graph.contains(value.node) && value.port >= 0 &&
               value.port < graph.node(value.node).outputCount();
    };
    if (gradientOf && !exists(gradientOf->value))
        return false;
    if (const auto* binding = std::get_if<Binding>(&source))
        return graph.weights().contains(binding->weight);
    const auto* value = std::get_if<Value>(&source);
    return value && exists(*value);
}

} // namespace ty
