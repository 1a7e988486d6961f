#pragma once

#include "engine/core/tensor.h"

namespace ty::ops {

/// Whether an Input of this shape can take batches of its stored samples.
bool samplesFit(const Tensor& samples, const Shape& input);

} // namespace ty::ops
