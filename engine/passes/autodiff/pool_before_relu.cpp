// Before: y = MaxPool(Relu(x))      After: y = Relu(MaxPool(x))
//
// The two commute, and after the pool the ReLU has fewer values to pass forward and backward.

#include "engine/passes/passes.h"

namespace ty {

void poolBeforeRelu(Rewriter& rewriter, const Node& pool) {
    const Node* relu = rewriter.match(pool, "MaxPool") ? rewriter.producerOf(pool, 0, "Relu") : nullptr;
    if (!relu || pool.outputCount() != 1 || rewriter.onlyReaderOf(*relu) != &pool)
        return;
    const Source input = rewriter.currentInput(*relu, 0);
    rewriter.redirectReaders({pool.id, 0}, {relu->id, 0});
    rewriter.update(pool.id, [&](Node& node) { node.setInput(0, input); });
    rewriter.update(relu->id, [&](Node& node) { node.setInput(0, Value{pool.id, 0}); });
}

} // namespace ty
