#include "engine/onednn/own/own_lowerings.h"

#include <algorithm>

namespace ty::onednn {

const kernels::Routines* vectorRoutines() {
#ifdef __x86_64__
    const auto mayUse = [](dnnl_cpu_isa_t wanted) {
        return (dnnl_get_effective_cpu_isa() & wanted) == wanted;
    };
    if (mayUse(dnnl_cpu_isa_avx512_core))
        return &kernels::avx512::routines();
    if (mayUse(dnnl_cpu_isa_avx2))
        return &kernels::avx2::routines();
#endif
    return nullptr;
}

bool lowerOnOwnKernel(Chain chain, const OwnTools& tools) {
    const Node& head = chain.front().node();
    if (head.is("Conv"))
        return lowerOwnConvolution(chain, tools);
    if (head.is("MatMul") && tools.uses(Optimisation::Attention) && lowerAttention(chain, tools))
        return true;
    constexpr std::array others{lowerOwnProduct,   lowerElementwise,  lowerRowNorm,
                                lowerChannelMeans, lowerOwnGroupNorm, lowerOwnConcat,
                                lowerBlockShuffle, lowerResampling,   lowerOwnRecurrence};
    return tools.uses(Optimisation::Kernels) && tools.mayFuse(chain) &&
           std::ranges::any_of(others, [&](const auto lower) { return lower(chain, tools); });
}

} // namespace ty::onednn
