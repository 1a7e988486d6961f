#include "engine/backends/cpu/sharded_norm.h"

#include "engine/backends/cpu/layouts.h"
#include "engine/backends/cpu/threads.h"
#include "engine/kernels/training/channel_columns.h"
#include "engine/ops/training/shard_steps.h"

#include <cmath>

namespace ty::cpu {
namespace {

/// Each function runs the operator of its name. Input 0 is the data, and input 1 its sums over the whole
/// batch.
class ShardedNorm {
public:
    ShardedNorm(const NodeContext& context, int threads)
        : elements_(elementCount(context.extents(0))),
          channels_(context.extents(0)[1]),
          epsilon_(context.node().is(own::channelSums) ? 0 : context.real("epsilon")),
          columns_(elements_, channels_, threads) {}

    /// Values are centred on their channel's first, so that a large mean costs the variance no digits.
    void channelSums(const KernelBuffers& buffers) {
        const auto* data = buffers.in<float>(0);
        auto* sums = buffers.out<double>();
        for (std::int64_t channel = 0; channel < channels_; ++channel)
            columns_.terms()[channel] = {.centreOfA = data[channel], .centreOfB = data[channel]};
        columns_.sum(data, data, sums);
        const double count = static_cast<double>(elements_) / static_cast<double>(channels_);
        for (std::int64_t channel = 0; channel < channels_; ++channel) {
            const double centre = data[channel];
            sums[channels_ + channel] += centre * (2 * sums[channel] + count * centre);
            sums[channel] += count * centre;
            sums[2 * channels_ + channel] = count;
        }
    }

    void normBySums(const KernelBuffers& buffers) {
        const auto* shift = buffers.in<float>(3);
        for (std::int64_t channel = 0; channel < channels_; ++channel)
            columns_.terms()[channel] = {.centreOfB = meanOf(buffers, channel),
                                         .factorOfB = static_cast<float>(scaleOf(buffers, channel)),
                                         .shift = shift ? shift[channel] : 0};
        columns_.combine(buffers.in<float>(0), buffers.in<float>(0), buffers.out<float>());
    }

    void normGradientSums(const KernelBuffers& buffers) {
        for (std::int64_t channel = 0; channel < channels_; ++channel)
            columns_.terms()[channel] = {.centreOfB = meanOf(buffers, channel)};
        columns_.sum(buffers.in<float>(2), buffers.in<float>(0), buffers.out<double>());
        for (std::int64_t channel = 0; channel < channels_; ++channel)
            buffers.out<double>()[channels_ + channel] /= deviationOf(buffers, channel);
    }

    void normInputGradient(const KernelBuffers& buffers) {
        const auto* sums = buffers.in<double>(4);
        for (std::int64_t channel = 0; channel < channels_; ++channel) {
            const double scale = scaleOf(buffers, channel);
            const double perValue = -scale / statisticsOf(buffers).count();
            columns_.terms()[channel] = {
                .centreOfB = meanOf(buffers, channel),
                .factorOfA = static_cast<float>(scale),
                .factorOfB =
                    static_cast<float>(perValue * sums[channels_ + channel] / deviationOf(buffers, channel)),
                .shift = static_cast<float>(perValue * sums[channel])};
        }
        columns_.combine(buffers.in<float>(3), buffers.in<float>(0), buffers.out<float>());
    }

private:
    ops::ChannelStatistics statisticsOf(const KernelBuffers& buffers) const {
        return {buffers.in<double>(1), channels_};
    }

    float meanOf(const KernelBuffers& buffers, std::int64_t channel) const {
        return static_cast<float>(statisticsOf(buffers).mean(channel));
    }

    double deviationOf(const KernelBuffers& buffers, std::int64_t channel) const {
        return std::sqrt(statisticsOf(buffers).variance(channel) + epsilon_);
    }

    double scaleOf(const KernelBuffers& buffers, std::int64_t channel) const {
        return (buffers.in<float>(2) ? buffers.in<float>(2)[channel] : 1) / deviationOf(buffers, channel);
    }

    std::int64_t elements_;
    std::int64_t channels_;
    double epsilon_;
    kernels::ChannelColumns columns_;
};

} // namespace

bool lowerShardedNorm(const NodeContext& context, PlanBuilder& builder) {
    const Node& node = context.node();
    const auto pass = node.is(own::channelSums)         ? &ShardedNorm::channelSums
                      : node.is(own::normBySums)        ? &ShardedNorm::normBySums
                      : node.is(own::normGradientSums)  ? &ShardedNorm::normGradientSums
                      : node.is(own::normInputGradient) ? &ShardedNorm::normInputGradient
                                                        : nullptr;
    if (!pass)
        return false;
    const Extents extents = context.extents(0);
    // The parameters and the sums have at most two axes.
    const auto layoutFor = [&](const TensorType& type) {
        return type.rank() > 2 ? channelsLastLayout(extents) : nullptr;
    };
    StepDraft step{.kind = "batch_normalization", .impl = "own:sharded_norm"};
    step.reads.resize(node.inputs.size());
    for (int port = 0; port < node.inputCount(); ++port) {
        if (node.hasInput(port))
            step.reads[port] =
                builder.convert(builder.inputInCurrentLayout(node, port), layoutFor(context.type(port)));
    }
    const TensorType result = context.outputTypes()[0];
    step.writes = {builder.allocate(result.element, toExtents(result.shape), layoutFor(result))};
    builder.define({node.id, 0}, step.writes[0]);
    const int threads = threadsFor(0, 2 * elementCount(extents), builder.optimisations());
    step.run = [pass, norm = std::make_shared<ShardedNorm>(context, threads)](
                   const KernelBuffers& buffers, std::byte*) { (*norm.*pass)(buffers); };
    builder.addStep(std::move(step));
    return true;
}

} // namespace ty::cpu
