#pragma once

#include "engine/ir/node_context.h"

/// The internal operators of a training step that has one shard of a batch.
namespace ty::own {

// These communicate, so only the back end of a data-parallel step can run them.
inline constexpr OperatorName combineShards{ownDomain, "CombineShards"};
inline constexpr OperatorName shardPlace{ownDomain, "ShardPlace"};
inline constexpr OperatorName sendGradient{ownDomain, "SendGradient"};
inline constexpr OperatorName awaitGradients{ownDomain, "AwaitGradients"};
inline constexpr OperatorName applyGradients{ownDomain, "ApplyGradients"};

// Batch norm, in the pieces between which it communicates.
inline constexpr OperatorName channelSums{ownDomain, "ChannelSums"};
inline constexpr OperatorName normBySums{ownDomain, "NormBySums"};
inline constexpr OperatorName normGradientSums{ownDomain, "NormGradientSums"};
inline constexpr OperatorName normInputGradient{ownDomain, "NormInputGradient"};

} // namespace ty::own

namespace ty::ops {

/// The values of CombineShards' `mode` attribute.
enum class Combination : std::uint8_t { Sum, Maximum, Minimum };

/// An i64 tensor of three values, in any one unit such as samples.
struct ShardPlace {
    std::int64_t count = 1; ///< What this shard has.
    std::int64_t first = 0; ///< What the shards before it have.
    std::int64_t all = 1;
};

/// A shard's tensor is one or more runs of the whole batch's elements: one if the batch is its first axis,
/// and for instance one for each time step if time comes first.
class ShardRuns {
public:
    /// The node's `axis` attribute says where the batch is, and `runs` how often that axis goes through it.
    /// Without them, there is one run.
    ShardRuns(const NodeContext& context, int port);

    std::int64_t length() const { return length_; }

    /// Calls `visit(at, index)` for the first element of each run, with its index in the whole batch's
    /// tensor. Without a `place`, the shard is the whole batch.
    template <class Visit>
    void forEach(const ShardPlace* place, const Visit& visit) const {
        const auto [count, first, all] = place ? *place : ShardPlace();
        const std::int64_t unit = count == 0 ? 0 : length_ / count;
        for (std::int64_t run = 0; run < runs_; ++run)
            visit(run * length_, (run * all + first) * unit);
    }

    static std::vector<AttributeSpec> attributes();

private:
    std::int64_t runs_;
    std::int64_t length_;
};

/// Reads what ChannelSums gives: for each channel the sum of its values, of their squares, and their count.
struct ChannelStatistics {
    const double* sums;
    std::int64_t channels;

    double count() const { return sums[2 * channels]; }
    double mean(std::int64_t channel) const { return sums[channel] / count(); }
    /// The biased one.
    double variance(std::int64_t channel) const {
        return std::max(sums[channels + channel] / count() - mean(channel) * mean(channel), 0.0);
    }
};

} // namespace ty::ops
