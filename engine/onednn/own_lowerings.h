#pragma once

#include "engine/runtime/backend.h"

namespace ty::onednn {

/// Adds a step on one of engine/kernels, where that beats oneDNN's primitive. Otherwise it adds nothing, and
/// returns false. The chain is all f32.
bool lowerOnOwnKernel(std::span<const NodeContext> chain, SegmentBuilder& builder);

} // namespace ty::onednn
