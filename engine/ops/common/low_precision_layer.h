#pragma once

#include "engine/ir/node_context.h"

namespace ty {

inline bool isIntegerLayer(const Traits& traits) { return traits.quantised == QuantisedRole::IntegerLayer; }

/// Whether the node is an int8 or bf16 convolution or matrix product, which accumulates in a wider type.
inline bool isLowPrecisionLayer(const NodeContext& context) {
    return isIntegerLayer(context.traits()) || (context.traits().hasLowPrecisionForm() && context.has(0) &&
                                                context.element() == ElementType::BF16);
}

/// False for the int8 and bf16 convolutions that oneDNN 3.13 computes wrongly on AVX-512, where it first
/// copies windows with few channels into a buffer. The check ignores the actual CPU, so that a model gives
/// the same results on every machine.
bool suitsLowPrecisionKernels(const NodeContext& layer, bool hasInputZeroPoint);

} // namespace ty
