#pragma once

#include "engine/ir/node_context.h"

namespace ty {

/// Follows the arithmetic that exporters do on shapes, such as Shape, Gather, Mul and Concat, while the sizes
/// are open. Sets the elements of `result`, which is the node's only one, or its constant if all are numbers.
void followSizeArithmetic(const NodeContext& context, ValueFacts& result);

} // namespace ty
