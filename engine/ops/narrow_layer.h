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

/// False for the convolutions of bytes or bf16 that oneDNN 3.13 sums wrongly on AVX-512, where it gathers a
/// window of few channels into a buffer first. The answer is the same on every CPU, and so are the results.
bool suitsNarrowKernels(const NodeContext& layer, bool hasInputZeroPoint);

} // namespace ty
