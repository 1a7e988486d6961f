#pragma once

#include "engine/runtime/segment_builder.h"

namespace ty::cpu {

/// Runs a portable kernel that treats all elements alike on its input as it lies, which saves two reorders.
/// That suits casts, quantisers, and activations that have no vector code.
bool lowerInInputLayout(const NodeContext& context, SegmentBuilder& builder);

} // namespace ty::cpu
