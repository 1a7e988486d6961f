#pragma once

#include "engine/core/tensor.h"

namespace ty {

struct NpyLayout {
    ElementType element{};
    Extents extents;
    bool isFortranOrder = false;
    bool isBigEndian = false;
    std::size_t offset = 0; ///< Of its first element in the file.
};

/// From the start of a file. Throws Error.
NpyLayout npyLayoutOf(std::string_view content);

/// Reads either byte order, and C or Fortran order. Throws Error.
Tensor decodeNpy(std::string_view content);

/// What goes in front of the tensor's bytes.
std::string npyHeader(const Tensor& tensor);

} // namespace ty
