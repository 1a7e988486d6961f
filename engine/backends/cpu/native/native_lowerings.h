#pragma once

#include "engine/backends/cpu/layouts.h"
#include "engine/backends/cpu/weak_cache.h"
#include "engine/kernels/kernel_table.h"
#include "engine/runtime/plan_builder.h"

#include <algorithm>

/// Lowers nodes to the kernels in engine/kernels. Like Backend::lower, each function here lowers a whole
/// chain, or returns false without adding a step. The nodes' inputs must be f32 and not empty.
namespace ty::cpu::native {

using Chain = std::span<const NodeContext>;

struct NativeTools {
    PlanBuilder& builder;
    WeakCache<Tensor>& packedWeights;
    const kernels::KernelTable& table;
    bool isLastResort = false; ///< oneDNN has declined the node.

    bool uses(Optimisation which) const { return builder.optimisations().has(which); }

    /// Whether the nodes after the chain's first may be fused into its kernel.
    bool mayFuse(Chain chain) const { return chain.size() == 1 || uses(Optimisation::Fusion); }

    /// Whether to take even the cases at which oneDNN is quicker. It generates code for each new shape, and
    /// where sizes vary, that costs more than a slower kernel does.
    bool takesEveryCase() const { return isLastResort || builder.hasOpenSizes(); }
};

bool lowerConvolution(Chain chain, const NativeTools& tools);
bool lowerDepthwise(Chain chain, const NativeTools& tools);
bool lowerPooling(Chain chain, const NativeTools& tools);
bool lowerMatrixProduct(Chain chain, const NativeTools& tools);
bool lowerBatchedProduct(Chain chain, const NativeTools& tools);
bool lowerAttention(Chain chain, const NativeTools& tools);
bool lowerElementwise(Chain chain, const NativeTools& tools);
bool lowerRowNorm(Chain chain, const NativeTools& tools);
bool lowerReduction(Chain chain, const NativeTools& tools);
bool lowerSoftmax(Chain chain, const NativeTools& tools);
bool lowerGroupNorm(Chain chain, const NativeTools& tools);
bool lowerBatchNorm(Chain chain, const NativeTools& tools);
bool lowerPooledNorm(Chain chain, const NativeTools& tools);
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

// These lower Backward nodes.
bool lowerConvolutionGradient(const NodeContext& context, const NativeTools& tools);
bool lowerMaxPoolGradient(const NodeContext& context, const NativeTools& tools);
bool lowerPooledNormGradient(const NodeContext& context, const NativeTools& tools);
bool lowerRecurrenceGradient(const NodeContext& context, const NativeTools& tools);
bool lowerRowNormGradient(const NodeContext& context, const NativeTools& tools);
bool lowerSumGradient(const NodeContext& context, const NativeTools& tools);

/// The result of a Backward node that is the gradient of this port of its forward node. Null if it has none.
inline float* gradientIn(const KernelBuffers& buffers, const std::vector<int>& ports, int port) {
    return buffers.out<float>(std::ranges::find(ports, port) - ports.begin());
}

} // namespace ty::cpu::native
