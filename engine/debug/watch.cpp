#include "engine/debug/watch.h"

#include "engine/ops/common/decoder_layers.h"

namespace ty {

bool isHiddenAttention(const Graph& graph, Value value) {
    return graph.contains(value.node) && graph.node(value.node).is(ops::cached_attention::name) &&
           value.port == ops::cached_attention::weightsPort &&
           value.port >= graph.node(value.node).outputCount();
}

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
    return value && (exists(*value) || (!gradientOf && isHiddenAttention(graph, *value)));
}

} // namespace ty
