// Before: y = Add(x, Mul(@a, @b))      After: y = Add(x, @product)

#include "engine/ir/portable_kernel.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {

void foldConstants(Rewriter& rewriter, const Node& node) {
    const Operator& definition = rewriter.definitionOf(node);
    if (node.outputs.empty() || !(definition.kernel || definition.dynamicShapeKernel) ||
        definition.traits.isRandom)
        return;
    // Producers are folded first, so a constant input is already a bound weight. If the node needs only an
    // input's shape, a known shape is enough, provided that the input is always live.
    const auto isSettled = [&](int port) {
        if (!std::holds_alternative<Value>(rewriter.currentInput(node, port)))
            return true;
        const std::optional<TensorType> type =
            definition.unreadPorts.contains(port) ? rewriter.typeOf(*node.wire(port)) : std::nullopt;
        return type && isConcrete(*type) && rewriter.factsOf(node).guard.empty();
    };
    if (!std::ranges::all_of(node.wiredPorts(), isSettled))
        return;
    const NodeBuilder builder = rewriter.builderFor(node);
    std::vector<Source> results;
    for (const Tensor& result :
         withErrorContext(node.name, [&] { return evaluate(rewriter.contextOf(node)); }))
        results.emplace_back(builder.constant("value", result));
    rewriter.replaceWith(node, results);
}

} // namespace ty
