// Before: y = Relu(Dropout(x))      After: y = Relu(x)

#include "engine/passes/passes.h"

namespace ty {

void removeIdentities(Rewriter& rewriter, const Node& node) {
    if (!rewriter.isValid(node) || node.outputCount() != 1 || node.wiredPorts() != std::vector{0})
        return;
    // Exporters keep the casts of a model that could run in half precision, and they would hide its patterns.
    if (rewriter.traitsOf(node).isIdentity ||
        (node.is("Cast") && rewriter.typeOf(*node.wire(0)) == rewriter.typeOf({node.id, 0})))
        rewriter.replaceWith(node, {node.source(0)});
}

} // namespace ty
