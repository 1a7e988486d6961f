#pragma once

#include "engine/backends/cpu/native/native_step.h"
#include "engine/kernels/tap_blocks.h"

namespace ty::cpu::native {

/// The window of a convolution, a transposed one or a pool, still without its input's stride. Empty for three
/// spatial axes, or for a window that is too large to list.
std::optional<kernels::TapWindow> tapWindowOf(const NodeContext& node);

} // namespace ty::cpu::native
