#pragma once

#include "engine/backends/cpu/layouts.h"

namespace ty::cpu {

/// The strides that read the same elements in the same order under other extents, if there are any.
std::optional<Extents> reshapedStrides(const Extents& extents, const Extents& strides, const Extents& wanted);

/// A dense layout whose axes have the same memory order as `strides`.
LayoutPtr denseLike(const Extents& extents, const Extents& strides);

/// Row-major or channels-last, whichever is closer to the slot's layout. That layout must not be blocked.
LayoutPtr usualLayoutNear(const Slot& slot);

/// Marks the slot as a view, unless it is in a usual layout.
Slot asView(Slot slot);

/// Defines the results of a Transpose, Slice, Reshape or similar node as strided views of its input.
bool lowerAsView(const NodeContext& node, PlanBuilder& builder);

} // namespace ty::cpu
