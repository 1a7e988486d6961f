#pragma once

#include "engine/profile/roofline.h"

namespace ty {

/// Times multiply-adds that need no memory, and reads of buffers that fit each cache and none. Each figure
/// is the best of several tries, since a disturbance only ever lowers it. Takes about a third of a second.
Ceilings measureCeilings(int threads);

} // namespace ty
