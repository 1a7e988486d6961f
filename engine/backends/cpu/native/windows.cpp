#include "engine/backends/cpu/native/windows.h"

#include "engine/ops/common/window.h"

namespace ty::cpu::native {

std::optional<kernels::TapWindow> tapWindowOf(const NodeContext& node) {
    const bool isTransposed = node.traits().layer == LayerKind::TransposedConvolution;
    ops::Window axes = isTransposed ? ops::transposedWindowOf(node) : ops::windowOf(node);
    if (axes.size() == 1)
        axes.emplace(axes.begin());
    if (axes.size() != 2 || elementCount(node.outputExtents()) == 0)
        return std::nullopt;
    const auto slidingAxisOf = [isTransposed](const ops::WindowAxis& axis) {
        kernels::SlidingAxis sliding{axis.input.size(), axis.output.size(), axis.kernel,
                                     axis.stride,       axis.padBegin,      axis.dilation};
        if (isTransposed)
            std::swap(sliding.input, sliding.output);
        return sliding;
    };
    const Extents extents = node.extents(0);
    const kernels::TapWindow window{
        .sizes = {extents[0], extents[1], slidingAxisOf(axes[0]), slidingAxisOf(axes[1])},
        .isTransposed = isTransposed};
    return kernels::TapBlocks::suits(window) ? std::optional(window) : std::nullopt;
}

std::optional<kernels::PictureWindow> pictureWindowOf(const NodeContext& node) {
    const std::optional<kernels::TapWindow> window = tapWindowOf(node);
    if (!window || node.type(0).rank() != 4 || window->sizes.down.dilation != 1 ||
        window->sizes.across.dilation != 1)
        return std::nullopt;
    return window->sizes;
}

std::optional<std::vector<NodePostOp>> epiloguePostOps(Chain chain) {
    std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    return postOps && EpilogueDraft::fits(*postOps, true) ? postOps : std::nullopt;
}

kernels::Processor processorOf(const NativeStep& step, const NodeContext& convolution) {
    return step.processorFor(convolution.definition().flops(convolution),
                             elementCount(convolution.extents(0)) +
                                 elementCount(convolution.outputExtents()));
}

} // namespace ty::cpu::native
