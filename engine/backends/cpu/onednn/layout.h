#pragma once

#include "engine/backends/cpu/layouts.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace ty::cpu::onednn {

using Desc = dnnl::memory::desc;

const dnnl::engine& cpuEngine();

/// A scalar becomes one element, since to oneDNN rank 0 means no tensor.
Desc rowMajor(const Extents& extents, ElementType element = ElementType::F32);
Desc channelsLast(const Extents& extents, ElementType element = ElementType::F32);

/// Leaves the layout to the primitive.
Desc anyLayout(const Extents& extents, ElementType element = ElementType::F32);

/// The same dimensions and strides with another element type. The layout must not be blocked.
Desc retyped(const Desc& desc, ElementType element);
ElementType elementOf(const Desc& desc);

Desc descOf(const Slot& slot);

/// Null when `desc` is row-major.
LayoutPtr layoutOf(const Desc& desc);

} // namespace ty::cpu::onednn
