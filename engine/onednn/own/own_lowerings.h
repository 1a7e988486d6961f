#pragma once

#include "engine/kernels/routines.h"
#include "engine/onednn/primitive_cache.h"
#include "engine/runtime/segment_builder.h"

/// Puts nodes on the kernels in engine/kernels. Like Backend::lower, each function here takes a whole chain,
/// or returns false having added no step. The nodes read f32, and nothing empty.
namespace ty::onednn {

using Chain = std::span<const NodeContext>;

struct OwnTools {
    SegmentBuilder& builder;
    PrimitiveCache& cache;
    const kernels::Routines& routines;

    bool uses(Optimisation which) const { return builder.optimisations().has(which); }

    /// Whether a kernel may take on the nodes after its own.
    bool mayFuse(Chain chain) const { return chain.size() == 1 || uses(Optimisation::Fusion); }
};

/// Those of the best instruction set that oneDNN may use, so one cap holds for both. Null below AVX2.
const kernels::Routines* vectorRoutines();

bool lowerOwnConvolution(Chain chain, const OwnTools& tools);
bool lowerOwnProduct(Chain chain, const OwnTools& tools);
bool lowerAttention(Chain chain, const OwnTools& tools);
bool lowerElementwise(Chain chain, const OwnTools& tools);
bool lowerRowNorm(Chain chain, const OwnTools& tools);
bool lowerChannelMeans(Chain chain, const OwnTools& tools);
bool lowerOwnGroupNorm(Chain chain, const OwnTools& tools);
bool lowerOwnConcat(Chain chain, const OwnTools& tools);
bool lowerBlockShuffle(Chain chain, const OwnTools& tools);
bool lowerResampling(Chain chain, const OwnTools& tools);
bool lowerOwnRecurrence(Chain chain, const OwnTools& tools);

/// Whichever of those applies.
bool lowerOnOwnKernel(Chain chain, const OwnTools& tools);

/// A reorder between layouts that have no blocks.
bool addOwnCopy(const Slot& from, const Slot& to, const OwnTools& tools);

/// This one needs no vector routines.
bool lowerThinFilterGradient(const NodeContext& context, SegmentBuilder& builder);

} // namespace ty::onednn
