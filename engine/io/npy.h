#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// Reads either byte order, and C or Fortran order. Throws Error.
Tensor decodeNpy(std::string_view content);

/// What goes in front of the tensor's bytes.
std::string npyHeader(const Tensor& tensor);

} // namespace ty
