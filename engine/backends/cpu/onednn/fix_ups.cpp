#include "engine/backends/cpu/onednn/fix_ups.h"

#include "engine/core/os/thread_team.h"
#include "engine/kernels/dense_loops.h"

namespace ty::cpu::onednn {

std::optional<kernels::PostOp> trailingPostOpOf(const NodeContext& node) {
    using enum kernels::Operation;
    const std::optional<kernels::PostOp> postOp = node.postOp();
    return postOp && (postOp->operation == Clamp || postOp->operation == Scalar) ? postOp : std::nullopt;
}

bool canApplyTo(const Desc& result, const kernels::PostOp& postOp) {
    const bool keepsZero =
        postOp.operation == kernels::Operation::Clamp && postOp.alpha <= 0 && postOp.beta >= 0;
    return keepsZero || result.get_padded_dims() == result.get_dims();
}

FixUp applyingToResult(const Desc& result, const kernels::PostOp& postOp) {
    return [postOp, isBf16 = elementOf(result) == ElementType::BF16,
            count = result.get_size() / bytesOf(elementOf(result))](const KernelBuffers& buffers) {
        const int threads = teamSize();
        if (postOp.operation == kernels::Operation::Scalar)
            kernels::applyScalarFunction({buffers.out<float>(), count}, postOp, threads);
        else if (isBf16)
            kernels::clampBf16({buffers.out<std::uint16_t>(), count}, {postOp.alpha, postOp.beta}, threads);
        else
            kernels::clampFloats({buffers.out<float>(), count}, {postOp.alpha, postOp.beta}, threads);
    };
}

} // namespace ty::cpu::onednn
