// Before: y = Gemm(x, w, c), with alpha, beta, transA or a c that is not a row of biases
// After:  y = Gemm(x, alpha × w, beta × c), with a Transpose before it or an Add after it where needed
//
// Only the plain form has fast kernels, and can be quantised.

#include "engine/passes/passes.h"
#include "engine/passes/precision/weighted_layers.h"

namespace ty {
namespace {

/// Repeats a single number to fill the extents.
Tensor scaledTo(const Extents& extents, const Tensor& tensor, double factor) {
    return Tensor::generate(tensor.element(), extents,
                            [&](std::int64_t at) { return factor * tensor.at(at % tensor.size()); });
}

Value addPlainGemm(const NodeBuilder& builder, const NodeContext& gemm) {
    const Node& node = gemm.node();

    const Tensor& weights = *gemm.constant(1);
    const Extents row{weights.extents()[gemm.flag("transB") ? 0 : 1]};
    std::vector<Source> inputs{node.source(0), node.source(1)};
    if (gemm.flag("transA"))
        inputs[0] = builder.add("transposed", "Transpose", {inputs[0]});
    if (gemm.real("alpha") != 1)
        inputs[1] = builder.constant("scaled", scaledTo(weights.extents(), weights, gemm.real("alpha")));
    const Tensor* offsets = gemm.constant(2);
    const bool isBias =
        offsets && (offsets->size() == 1 || paddedToRank(offsets->extents(), 2) == Extents{1, row[0]});
    if (isBias)
        inputs.emplace_back(builder.constant("bias", scaledTo(row, *offsets, gemm.real("beta"))));
    Value result = builder.add("plain", "Gemm", inputs, {{"transB", gemm.integer("transB")}});
    if (gemm.has(2) && !isBias) {
        Source addend = node.source(2);
        if (gemm.real("beta") != 1) {
            const Tensor beta = Tensor::fromValues(ElementType::F32, {}, {gemm.real("beta")});
            addend = builder.add("offsets", "Mul", {addend, builder.constant("beta", beta)});
        }
        result = builder.add("offset", "Add", {result, addend});
    }
    return result;
}

} // namespace

void simplifyGemm(Rewriter& rewriter, const Node& node) {
    const Tensor* weights = rewriter.match(node, "Gemm") ? rewriter.boundTensor(node, 1) : nullptr;
    if (weights && weights->element() == ElementType::F32 && weights->size() > 0 && node.wire(0) &&
        !node.feedsBackward && rewriter.isValid(node) && !asWeightedLayer(rewriter, node))
        rewriter.replace(node, addPlainGemm(rewriter.builderFor(node), rewriter.contextOf(node)));
}

} // namespace ty
