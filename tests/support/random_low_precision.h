#pragma once

#include "engine/ir/graph.h"

namespace ty::test {

enum class LayerSpelling : std::uint8_t {
    Dequantised, ///< DequantizeLinear of both operands, then Conv or MatMul.
    Integer,     ///< ConvInteger or MatMulInteger, then a Cast.
    F16,
    Bf16,
    F32,
};

/// Several layers side by side, which share a scratchpad, and their inputs. They are of any rank, grouping,
/// stride, dilation and padding, and all their numbers are small and whole.
std::pair<Graph, std::map<std::string, Tensor>> randomLowPrecisionLayers(std::uint64_t seed,
                                                                         LayerSpelling spelling);

} // namespace ty::test
