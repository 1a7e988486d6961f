#pragma once

#include "engine/backends/cpu/layouts.h"
#include "engine/backends/cpu/weak_cache.h"
#include "engine/kernels/kernel_table.h"
#include "engine/runtime/plan_builder.h"

/// Lowers nodes to the kernels in engine/kernels. Like Backend::lower, each function here lowers a whole
/// chain, or returns false without adding a step. The nodes' inputs must be f32 and not empty.
namespace ty::cpu::native {

using Chain = std::span<const NodeContext>;

struct NativeTools {
    PlanBuilder& builder;
    WeakCache<Tensor>& packedWeights;
    const kernels::KernelTable& table;

    bool uses(Optimisation which) const { return builder.optimisations().has(which); }

    /// Whether the nodes after the chain's first may be fused into its kernel.
    bool mayFuse(Chain chain) const { return chain.size() == 1 || uses(Optimisation::Fusion); }

    /// oneDNN generates code for each new shape. Where sizes vary, that costs more than a slower kernel does.
    bool avoidsNewCode() const { return builder.hasOpenSizes(); }
};

bool lowerConvolution(Chain chain, const NativeTools& tools);
bool lowerPooling(Chain chain, const NativeTools& tools);
bool lowerMatrixProduct(Chain chain, const NativeTools& tools);
bool lowerBatchedProduct(Chain chain, const NativeTools& tools);
bool lowerAttention(Chain chain, const NativeTools& tools);
bool lowerElementwise(Chain chain, const NativeTools& tools);
bool lowerRowNorm(Chain chain, const NativeTools& tools);
bool lowerChannelMeans(Chain chain, const NativeTools& tools);
bool lowerSums(Chain chain, const NativeTools& tools);
bool lowerSoftmax(Chain chain, const NativeTools& tools);
bool lowerGroupNorm(Chain chain, const NativeTools& tools);
bool lowerConcat(Chain chain, const NativeTools& tools);
bool lowerBlockShuffle(Chain chain, const NativeTools& tools);
bool lowerResampling(Chain chain, const NativeTools& tools);
bool lowerRecurrence(Chain chain, const NativeTools& tools);

// These have inputs of integers too, and a cache may be empty.
bool lowerBlockProduct(Chain chain, const NativeTools& tools);
bool lowerBlockRows(Chain chain, const NativeTools& tools);
bool lowerCachedAttention(Chain chain, const NativeTools& tools);

/// Adds a reorder between two layouts that are not blocked.
bool addNativeCopy(const Slot& from, const Slot& to, const NativeTools& tools);

/// Lowers the Backward node that computes the weight gradient of a convolution with few input channels.
bool lowerThinFilterGradient(const NodeContext& context, const NativeTools& tools);

} // namespace ty::cpu::native
