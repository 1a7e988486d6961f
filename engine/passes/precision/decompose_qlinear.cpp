// Before: y = QLinearConv(x, w, …)      After: y = Quantize(Conv(Dequantize(x), Dequantize(w)))

#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {

void decomposeQLinear(Rewriter& rewriter, const Node& node) {
    const Traits& traits = rewriter.traitsOf(node);
    if (traits.quantised != QuantisedRole::QuantisedLayer || node.wiredPorts() != std::vector{0})
        return;
    const auto bound = [&](int port) -> const Tensor& { return *rewriter.boundTensor(node, port); };
    const auto isF32Scale = [&](int port) {
        return bound(port).element() == ElementType::F32 && bound(port).extents().size() <= 1;
    };
    if (!std::ranges::all_of(std::array{1, 4, 6}, isF32Scale) || bound(1).size() != 1 ||
        bound(2).size() != 1 || bound(4).extents() != bound(5).extents() ||
        (!traits.isConvolution() && bound(3).extents().size() != 2))
        return;

    const NodeBuilder builder = rewriter.builderFor(node);
    const auto& in = node.inputs;
    std::vector<Source> operands{builder.add("input", "DequantizeLinear", {in[0], in[1], in[2]}),
                                 builder.add("weights", "DequantizeLinear", {in[3], in[4], in[5]},
                                             {{"axis", std::int64_t{traits.isConvolution() ? 0 : 1}}})};
    if (node.hasInput(8))
        operands.emplace_back(builder.add("bias", "Mul",
                                          {builder.cast("bias_steps", in[8], ElementType::F32),
                                           builder.add("bias_scale", "Mul", {in[1], in[4]})}));
    const Value wide =
        builder.add("wide", traits.isConvolution() ? "Conv" : "MatMul", operands, node.attributes);
    rewriter.replace(node, builder.add("result", "QuantizeLinear", {wide, in[6], in[7]}));
}

} // namespace ty
