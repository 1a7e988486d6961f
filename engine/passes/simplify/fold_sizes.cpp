// Before: y = Reshape(x, Concat(Gather(Shape(x), 0), Gather(Shape(x), 1), 12, 32))
// After:  y = Reshape(x, Sizes[N, T, 12, 32])

#include "engine/passes/passes.h"

namespace ty {

void foldSizes(Rewriter& rewriter, const Node& node) {
    const NodeFacts& facts = rewriter.factsOf(node);
    if (facts.outputs.size() != 1 || !facts.guard.empty() || !rewriter.match(node, {}) ||
        !rewriter.definitionOf(node).kernel)
        return;
    const auto& [type, constant, elements] = facts.outputs[0];
    if (constant) {
        rewriter.replaceWith(node, {rewriter.builderFor(node).constant("value", *constant)});
        return;
    }
    if (!elements.empty() && isExact(elements))
        rewriter.replace(node, std::get<Value>(rewriter.builderFor(node).sizes("sizes", elements, type)));
    if (!elements.empty())
        rewriter.removeIfUnread(node);
}

} // namespace ty
