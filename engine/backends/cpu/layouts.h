#pragma once

#include "engine/runtime/backend.h"

/// The layouts that the native kernels and oneDNN's primitives share. Each wraps a oneDNN memory descriptor,
/// which only onednn/layout.cpp sees. Strides count elements, and a null layout is row-major.
namespace ty::cpu {

inline constexpr int maxLayoutRank = 12;

/// The layout with these strides. Empty if oneDNN cannot describe it.
std::optional<LayoutPtr> stridedLayout(const Extents& extents, const Extents& strides,
                                       ElementType element = ElementType::F32);

Extents channelsLastStrides(const Extents& extents);
LayoutPtr channelsLastLayout(const Extents& extents);

/// The slot's strides. Empty for a blocked layout.
std::optional<Extents> stridesOf(const Slot& slot);

} // namespace ty::cpu
