#pragma once

#include "engine/ir/node_context.h"

namespace ty {

inline bool isIntegerLayer(const Traits& traits) { return traits.quantised == QuantisedRole::IntegerLayer; }

/// A convolution or a matrix product of bytes or bf16, whose sums are wider than its operands.
inline bool isLowPrecisionLayer(const NodeContext& context) {
    return isIntegerLayer(context.traits()) || (context.traits().hasLowPrecisionForm() && context.has(0) &&
                                                context.element() == ElementType::BF16);
}

/// False for the convolutions of bytes or bf16 that oneDNN 3.13 sums wrongly on AVX-512, where it gathers a
/// window of few channels into a buffer first. The answer is the same on every CPU, and so are the results.
bool suitsLowPrecisionKernels(const NodeContext& layer, bool hasInputZeroPoint);

} // namespace ty
