#pragma once

#include "engine/runtime/backend.h"

/// The layouts that our kernels and oneDNN's primitives share. Each is one of oneDNN's memory descriptors,
/// which onednn/layout.cpp keeps out of sight. Strides count elements, and a null layout is row-major.
namespace ty::cpu {

inline constexpr int maxLayoutRank = 12;

/// Empty if oneDNN cannot describe it.
std::optional<LayoutPtr> stridedLayout(const Extents& extents, const Extents& strides,
                                       ElementType element = ElementType::F32);

Extents channelsLastStrides(const Extents& extents);
LayoutPtr channelsLastLayout(const Extents& extents);

/// Empty for a layout that has blocks.
std::optional<Extents> stridesOf(const Slot& slot);

} // namespace ty::cpu
