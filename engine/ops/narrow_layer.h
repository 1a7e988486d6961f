#pragma once

#include "engine/ir/node_context.h"

namespace ty {

inline bool isIntegerLayer(const Node& node) { return node.is("ConvInteger") || node.is("MatMulInteger"); }

/// A convolution or a matrix product of bytes or bf16, whose sums are wider than its operands.
inline bool isNarrowLayer(const NodeContext& context) {
    const Node& node = context.node();
    return isIntegerLayer(node) || ((node.is("Conv") || node.is("Gemm") || node.is("MatMul")) &&
                                    context.has(0) && context.element() == ElementType::BF16);
}

} // namespace ty
