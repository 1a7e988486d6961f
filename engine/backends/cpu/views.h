#pragma once

#include "engine/backends/cpu/layouts.h"

namespace ty::cpu {

/// The strides that read the same elements in the same order under other extents, if there are any.
std::optional<Extents> reshapedStrides(const Extents& extents, const Extents& strides, const Extents& wanted);

/// Without gaps, and with the axes in the order of `strides`.
LayoutPtr denseLike(const Extents& extents, const Extents& strides);

/// Row-major or channels last, whichever is nearer to how the slot lies. It must have no blocks.
LayoutPtr usualLayoutNear(const Slot& slot);

/// Marks the slot as a view, unless it is in a usual layout.
Slot asView(Slot slot);

/// Gives the results of a Transpose, a Slice, a Reshape or the like as another way to read its input.
bool lowerAsView(const NodeContext& node, SegmentBuilder& builder);

} // namespace ty::cpu
