// Before: y = Relu(Dropout(x))      After: y = Relu(x)

#include "engine/passes/passes.h"

namespace ty {

void removeIdentities(Rewriter& rewriter, const Node& node) {
    if (rewriter.traitsOf(node).isIdentity && rewriter.isValid(node) && node.outputCount() == 1 &&
        node.wiredPorts() == std::vector{0})
        rewriter.replaceWith(node, {node.source(0)});
}

} // namespace ty
