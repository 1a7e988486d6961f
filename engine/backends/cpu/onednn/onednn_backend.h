#pragma once

#include "engine/runtime/backend.h"

namespace ty::cpu::onednn {

/// Runs nodes on oneDNN's primitives. With `runsBesideNativeKernels`, convolutions prefer channels-last, as
/// the native kernels do, because another layout would cost two reorders for each convolution.
std::unique_ptr<Backend> makeBackend(bool runsBesideNativeKernels);

} // namespace ty::cpu::onednn
