#pragma once

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/tap_blocks.h"

namespace ty::cpu::native {

/// The window of a convolution, a transposed one or a pool, still without its input's stride. Empty for three
/// spatial axes, or for a window that is too large to list.
std::optional<kernels::TapWindow> tapWindowOf(const NodeContext& node);

/// Empty unless the window is 2-D and undilated.
std::optional<kernels::PictureWindow> pictureWindowOf(const NodeContext& node);

/// The kernel table, and the threads that suit a convolution.
kernels::Processor processorOf(const NativeStep& step, const NodeContext& convolution);

/// The post-ops for the nodes after a convolution. Empty unless an epilogue can compute all of them.
std::optional<std::vector<NodePostOp>> epiloguePostOps(Chain chain);

template <class Kernel>
Address readFilters(NativeStep& step, const NodeContext& node, const Kernel& kernel,
                    const std::string& recipe) {
    return step.readPacked(node, 1, recipe, kernel.packedSize(),
                           [kernel](const float* from, float* to) { kernel.pack(from, to); });
}

} // namespace ty::cpu::native
