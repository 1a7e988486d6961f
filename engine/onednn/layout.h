#pragma once

#include "engine/runtime/backend.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace ty::onednn {

using Desc = dnnl::memory::desc;

const dnnl::engine& cpuEngine();

/// All of f32. A scalar becomes one element, since to oneDNN rank 0 means no tensor.
Desc rowMajor(const Extents& extents);
Desc channelsLast(const Extents& extents);

/// Leaves the layout to the primitive.
Desc anyLayout(const Extents& extents);

Desc descOf(const Slot& slot);

/// Null when `desc` is row-major.
LayoutPtr layoutOf(const Desc& desc);

} // namespace ty::onednn
