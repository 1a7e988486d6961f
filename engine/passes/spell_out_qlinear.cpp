#include "engine/passes/passes.h"
#include "engine/passes/weighted_layers.h"

#include <algorithm>

namespace ty {

// Before: y = QLinearConv(x, w, …)      After: y = Quantize(Conv(Dequantize(x), Dequantize(w)))
bool spellOutQLinear(Graph& graph, const Registry& registry, const Analysis& analysis) {
    bool changed = false;
    for (const NodeId id : analysis.order) {
        const bool isConvolution = graph.node(id).is("QLinearConv");
        if (!isConvolution && !graph.node(id).is("QLinearMatMul"))
            continue;
        const Node node = graph.node(id);
        const auto isF32Constant = [&](int port) {
            const Tensor* scale = graph.boundTensor(node, port);
            return scale && scale->element() == ElementType::F32 && scale->extents().size() <= 1;
        };
        const Tensor* weights = graph.boundTensor(node, 3);
        if (node.wiredPorts() != std::vector{0} || !std::ranges::all_of(std::array{1, 4, 6}, isF32Constant) ||
            graph.boundTensor(node, 1)->size() != 1 || graph.boundTensor(node, 2)->size() != 1 ||
            graph.boundTensor(node, 4)->extents() != graph.boundTensor(node, 5)->extents() ||
            (!isConvolution && weights->extents().size() != 2))
            continue;
        const NodeWriter writer(graph, registry, node);
        const auto& in = node.inputs;
        std::vector<Source> operands{writer.add("input", "DequantizeLinear", {in[0], in[1], in[2]}),
                                     writer.add("weights", "DequantizeLinear", {in[3], in[4], in[5]},
                                                {{"axis", std::int64_t{isConvolution ? 0 : 1}}})};
        if (node.hasInput(8))
            operands.emplace_back(writer.add("bias", "Mul",
                                             {writer.cast("bias_steps", in[8], ElementType::F32),
                                              writer.add("bias_scale", "Mul", {in[1], in[4]})}));
        const Value wide = writer.add("wide", isConvolution ? "Conv" : "MatMul", operands, node.attributes);
        writer.becomes(writer.add("result", "QuantizeLinear", {wide, in[6], in[7]}));
        changed = true;
    }
    return changed;
}

} // namespace ty
