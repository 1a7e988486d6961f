#pragma once

#include "engine/backends/cpu/layouts.h"
#include "engine/core/strided_walk.h"

namespace ty::cpu {

/// The strides that read the same elements in the same order under other extents, if there are any.
std::optional<Extents> reshapedStrides(const Extents& extents, const Extents& strides, const Extents& wanted);

/// Dense strides, and their layout, whose axes have the same memory order as `strides`.
Extents denseStridesLike(const Extents& extents, const Extents& strides);
LayoutPtr denseLike(const Extents& extents, const Extents& strides);

/// Row-major or channels-last, whichever is closer to the slot's layout. That layout must not be blocked.
LayoutPtr usualLayoutNear(const Slot& slot);

/// Marks the slot as a view, unless it is in a usual layout.
Slot asView(Slot slot);

/// Some of a slot's floats. Empty for a view that oneDNN cannot describe, such as a reversed one.
std::optional<Slot> viewOf(const Slot& whole, const StridedView& view);

/// Defines the results of a Transpose, Slice, Reshape or similar node as strided views of its input.
bool lowerAsView(const NodeContext& node, PlanBuilder& builder);

} // namespace ty::cpu
