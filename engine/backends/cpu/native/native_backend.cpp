#include "engine/backends/cpu/native/native_backend.h"

#include "engine/backends/cpu/fast_paths.h"
#include "engine/ops/common/decoder_layers.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

bool lowerForward(Chain chain, const NativeTools& tools) {
    const Node& head = chain.front().node();
    if (head.is("Conv") || head.is("ConvTranspose"))
        return lowerConvolution(chain, tools);
    if (head.is("MatMul") && tools.uses(Optimisation::Attention) && lowerAttention(chain, tools))
        return true;
    constexpr std::array others{lowerMatrixProduct, lowerBatchedProduct, lowerElementwise,  lowerRowNorm,
                                lowerReduction,     lowerBatchNorm,      lowerSoftmax,      lowerPooling,
                                lowerGroupNorm,     lowerConcat,         lowerBlockShuffle, lowerResampling,
                                lowerRecurrence,    lowerPooledNorm};
    return tools.uses(Optimisation::Kernels) && tools.mayFuse(chain) &&
           std::ranges::any_of(others, [&](const auto lower) { return lower(chain, tools); });
}

bool lowerGradient(const NodeContext& context, const NativeTools& tools) {
    if (context.node().backwardOf->node.is("Conv"))
        return lowerConvolutionGradient(context, tools);
    constexpr std::array others{lowerMaxPoolGradient, lowerRecurrenceGradient, lowerRowNormGradient,
                                lowerSumGradient, lowerPooledNormGradient};
    return tools.uses(Optimisation::Kernels) &&
           std::ranges::any_of(others, [&](const auto lower) { return lower(context, tools); });
}

using Lowering = bool (*)(Chain, const NativeTools&);

/// The lowerings of the operators whose inputs are not all floats. Null for any other.
Lowering decoderLoweringOf(const Node& head) {
    if (head.is(own::blockRows))
        return lowerBlockRows;
    if (head.is(ops::block_product::name))
        return lowerBlockProduct;
    return head.is(ops::cached_attention::name) ? lowerCachedAttention : nullptr;
}

} // namespace

bool NativeBackend::lower(Chain chain, PlanBuilder& builder, bool isLastResort) {
    if (!table_)
        return false;
    const NativeTools tools{builder, packedWeights_, *table_, isLastResort};
    const Node& head = chain.front().node();
    if (const Lowering lowering = decoderLoweringOf(head))
        return tools.uses(Optimisation::Kernels) && tools.mayFuse(chain) &&
               elementCount(chain.front().extents(0)) > 0 &&
               std::ranges::all_of(chain.subspan(1), suitsFastKernels) && lowering(chain, tools);
    if (!std::ranges::all_of(chain, suitsFastKernels))
        return false;
    if (head.backwardOf)
        return head.is(own::backward) && chain.size() == 1 && lowerGradient(chain.front(), tools);
    return lowerForward(chain, tools);
}

bool NativeBackend::addReorder(const Slot& from, const Slot& to, PlanBuilder& builder) {
    return table_ && to.element == ElementType::F32 &&
           addNativeCopy(from, to, {builder, packedWeights_, *table_});
}

} // namespace ty::cpu::native
