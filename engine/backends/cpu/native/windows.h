#pragma once

#include "engine/backends/cpu/native/native_step.h"
#include "engine/kernels/tap_blocks.h"

namespace ty::cpu::native {

/// The window of a convolution, a transposed one or a pool, still without its input's stride. Empty for three
/// spatial axes, or for a window that is too large to list.
std::optional<kernels::TapWindow> tapWindowOf(const NodeContext& node);

/// Empty unless the window is 2-D and undilated.
std::optional<kernels::PictureWindow> pictureWindowOf(const NodeContext& node);

/// The kernel table, and the threads that suit a convolution.
kernels::Processor processorOf(const NativeStep& step, const NodeContext& convolution);

} // namespace ty::cpu::native
