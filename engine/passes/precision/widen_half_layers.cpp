// Before: y = MatMul(x, w) in f16      After: y = Cast(MatMul(Cast(x), Cast(w))), with the product in f32
//
// Kernels compute half floats in f32 anyway. With explicit Casts, the weights are converted only once and
// oneDNN can run the layer.

#include "engine/passes/passes.h"

namespace ty {

void widenHalfLayers(Rewriter& rewriter, const Node& layer) {
    if (!rewriter.traitsOf(layer).multipliesFloats() || layer.gate)
        return;
    const std::optional<TensorType> type = rewriter.typeOf({layer.id, 0});
    if (!type || !isHalf(type->element))
        return;
    const NodeBuilder builder = rewriter.builderFor(layer);
    std::vector<Source> inputs = layer.inputs;
    for (int port = 0; port < layer.inputCount(); ++port) {
        if (layer.hasInput(port))
            inputs[port] = builder.cast("widened", inputs[port], ElementType::F32);
    }
    rewriter.replace(layer, builder.cast("rounded", builder.add("wide", layer.op, inputs, layer.attributes),
                                         type->element));
}

} // namespace ty
