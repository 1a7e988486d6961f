#pragma once

#include "engine/profile/roofline.h"

namespace ty {

/// Measures peak FLOP/s with multiply-adds in registers, and bandwidth with buffers sized for each cache
/// level and for main memory. Each figure is the best of several tries, since noise only ever lowers it.
/// Takes about a third of a second.
Ceilings measureCeilings(int threads);

} // namespace ty
