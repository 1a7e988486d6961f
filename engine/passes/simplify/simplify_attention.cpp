// Before: p = Softmax(MatMul(q × a, k × b) + mask);  y = Where(IsNaN(p), 0, p)
// After:  p = Softmax(MatMul(q, k) × ab + mask);     y = NanToZero(p)
//
// That is how PyTorch writes its attention. Afterwards each value has one reader, so all can be one chain.

#include "engine/passes/passes.h"

namespace ty {
namespace {

void dropNanTest(Rewriter& rewriter, const Node& choice) {
    const Node* test = rewriter.producerOf(choice, 0, "IsNaN");
    const Value* value = choice.wire(2);
    if (test && value && test->source(0) == choice.source(2) && rewriter.boundNumber(choice, 1) == 0 &&
        rewriter.typeOf(*value) == rewriter.typeOf({choice.id, 0}) && rewriter.canAbsorb(choice, {test->id}))
        rewriter.replace(choice, rewriter.builderFor(choice).add("zeroed", own::nanToZero.type, {*value}),
                         {test->id});
}

bool leadsToSoftmax(const Rewriter& rewriter, const Node& product) {
    constexpr int mostMasks = 4;
    const Node* next = rewriter.onlyReaderOf(product, givesF32());
    for (int masks = 0; next && next->is("Add") && masks < mostMasks; ++masks)
        next = rewriter.onlyReaderOf(*next, givesF32());
    return next && next->is("Softmax");
}

/// Replaces the scalings of q and k with a single Mul after the product.
void scaleScores(Rewriter& rewriter, const Node& product) {
    std::vector<const Node*> scalings;
    double factor = 1;
    for (const int port : {0, 1}) {
        const Node* scaling = rewriter.producerOf(product, port, givesF32("Mul"));
        const std::optional<double> number = scaling ? rewriter.boundNumber(*scaling, 1) : std::nullopt;
        if (!number || !scaling->wire(0) || rewriter.onlyReaderOf(*scaling) != &product ||
            rewriter.typeOf(*scaling->wire(0)) != rewriter.typeOf({scaling->id, 0}))
            continue;
        const Source unscaled = rewriter.currentInput(*scaling, 0);
        rewriter.update(product.id, [&](Node& node) { node.setInput(port, unscaled); });
        scalings.push_back(scaling);
        factor *= *number;
    }
    if (scalings.empty())
        return;
    const Node& kept = *scalings.front();
    const NodeBuilder builder = rewriter.builderFor(kept);
    const Binding scale = builder.constant("scale", Tensor::fromValues(ElementType::F32, {}, {factor}));
    rewriter.redirectReaders({product.id, 0}, {kept.id, 0});
    rewriter.replace(kept, builder.add("scores", "Mul", {Value{product.id, 0}, scale}),
                     scalings.size() == 2 ? std::set{scalings[1]->id} : std::set<NodeId>());
}

} // namespace

void simplifyAttention(Rewriter& rewriter, const Node& node) {
    if (rewriter.match(node, givesF32("Where")))
        dropNanTest(rewriter, node);
    else if (rewriter.match(node, givesF32("MatMul")) && leadsToSoftmax(rewriter, node))
        scaleScores(rewriter, node);
}

} // namespace ty
