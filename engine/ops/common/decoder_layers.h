#pragma once

#include "engine/ir/foreign_domains.h"
#include "engine/ir/node_context.h"
#include "engine/kernels/block_weights.h"
#include "engine/kernels/key_value_cache.h"

/// The two operators in which a language model spends its time. They are ONNX Runtime's, so exports run
/// there.
namespace ty::ops {

namespace block_product {

inline constexpr OperatorName name{microsoftDomain, "MatMulNBits"};
enum Port : std::uint8_t { Input, Codes, Scales, ZeroPoints, GroupIndices, Bias };

/// The `accuracy_level` that lets a kernel round the input to bytes.
inline constexpr std::int64_t allowsBytes = 4;

/// Without the arrays.
kernels::BlockWeights sizesOf(const NodeContext& context);

/// One float for each block, from zero points that are floats or packed codes.
std::vector<float> zeroPointsOf(const kernels::BlockWeights& sizes, ElementType element,
                                const std::byte* stored);

/// For the operator BlockRows, which takes indices of columns in place of the input. Throws Error for a wrong
/// one.
std::int64_t rowAt(const kernels::BlockWeights& sizes, ElementType element, const std::byte* indices,
                   std::int64_t at);

} // namespace block_product

namespace cached_attention {

inline constexpr OperatorName name{microsoftDomain, "GroupQueryAttention"};
enum Port : std::uint8_t {
    Query,
    Key,
    Value,
    PastKey,
    PastValue,
    LastPositions,
    TotalLength,
    Cosines,
    Sines
};

/// The native kernel, whose work follows the position and not the room.
inline constexpr std::string_view kernelName = "cached_attention";

/// The optional result that holds the attention's weights, if the attribute `qk_output` is `afterSoftmax`.
inline constexpr int weightsPort = 3;
inline constexpr std::int64_t afterSoftmax = 2;

kernels::CachedAttentionSizes sizesOf(const NodeContext& context);

/// `inputs` are by port.
kernels::CachedAttentionOperands operandsIn(const kernels::CachedAttentionSizes& sizes,
                                            std::span<const std::byte* const> inputs,
                                            const KernelBuffers& results);

} // namespace cached_attention

} // namespace ty::ops
