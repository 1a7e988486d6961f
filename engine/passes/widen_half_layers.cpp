// Before: y = MatMul(x, w) in f16      After: y = Cast(MatMul(Cast(x), Cast(w))), with the product in f32
//
// A node computes half floats in f32 anyway. Spelled out, the weights are widened once and oneDNN takes the
// layer.

#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

Attributes castTo(ElementType element) { return {{"to", std::int64_t{traitsOf(element).onnxCode}}}; }

void computeInF32(Graph& graph, const Registry& registry, const Node& layer, ElementType half) {
    std::vector<Source> inputs = layer.inputs;
    for (int port = 0; port < layer.inputCount(); ++port) {
        if (layer.hasInput(port))
            inputs[port] =
                addHelper(graph, layer, registry.get("Cast"), {inputs[port]}, castTo(ElementType::F32));
    }
    const Value wide = addHelper(graph, layer, *registry.find(layer), inputs, layer.attributes);
    graph.update(layer.id, [&](Node& node) {
        node.op = "Cast";
        node.inputs = {wide};
        node.attributes = castTo(half);
    });
}

} // namespace

bool widenHalfLayers(Graph& graph, const Registry& registry, const Analysis& analysis) {
    constexpr std::array layers{"Conv", "ConvTranspose", "Gemm", "MatMul"};
    bool changed = false;
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        const ValueFacts* result = analysis.factsOf({id, 0});
        if (result && isHalf(result->type.element) && !node.gate &&
            std::ranges::any_of(layers, [&](const char* op) { return node.is(op); })) {
            computeInF32(graph, registry, Node(node), result->type.element);
            changed = true;
        }
    }
    return changed;
}

} // namespace ty
