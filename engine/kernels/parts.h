#pragma once

#include "engine/kernels/post_op.h"

namespace ty::kernels {

constexpr Size partsOf(Size whole, Size part) { return (whole + part - 1) / part; }
constexpr Size roundedUp(Size size, Size multiple) { return partsOf(size, multiple) * multiple; }

} // namespace ty::kernels
