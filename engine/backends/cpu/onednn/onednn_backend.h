#pragma once

#include "engine/runtime/backend.h"

namespace ty::cpu::onednn {

/// Runs nodes on oneDNN's primitives. Our own kernels have the channels last, so beside them another layout
/// would cost two reorders for each convolution.
std::unique_ptr<Backend> makeBackend(bool runsBesideNativeKernels);

} // namespace ty::cpu::onednn
