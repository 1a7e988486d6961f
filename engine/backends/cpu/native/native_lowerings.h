#pragma once

#include "engine/backends/cpu/layouts.h"
#include "engine/backends/cpu/weak_cache.h"
#include "engine/kernels/kernel_table.h"
#include "engine/runtime/segment_builder.h"

/// Puts nodes on the kernels in engine/kernels. Like Backend::lower, each function here takes a whole chain,
/// or returns false having added no step. The nodes read f32, and nothing empty.
namespace ty::cpu::native {

using Chain = std::span<const NodeContext>;

struct NativeTools {
    SegmentBuilder& builder;
    WeakCache<Tensor>& packedWeights;
    const kernels::KernelTable& table;

    bool uses(Optimisation which) const { return builder.optimisations().has(which); }

    /// Whether a kernel may take on the nodes after its own.
    bool mayFuse(Chain chain) const { return chain.size() == 1 || uses(Optimisation::Fusion); }
};

bool lowerConvolution(Chain chain, const NativeTools& tools);
bool lowerMatrixProduct(Chain chain, const NativeTools& tools);
bool lowerAttention(Chain chain, const NativeTools& tools);
bool lowerElementwise(Chain chain, const NativeTools& tools);
bool lowerRowNorm(Chain chain, const NativeTools& tools);
bool lowerChannelMeans(Chain chain, const NativeTools& tools);
bool lowerGroupNorm(Chain chain, const NativeTools& tools);
bool lowerConcat(Chain chain, const NativeTools& tools);
bool lowerBlockShuffle(Chain chain, const NativeTools& tools);
bool lowerResampling(Chain chain, const NativeTools& tools);
bool lowerRecurrence(Chain chain, const NativeTools& tools);

/// A reorder between layouts that have no blocks.
bool addNativeCopy(const Slot& from, const Slot& to, const NativeTools& tools);

/// For a Backward node of a convolution.
bool lowerThinFilterGradient(const NodeContext& context, const NativeTools& tools);

} // namespace ty::cpu::native
