#pragma once

#include "engine/core/tensor.h"

namespace ty {

struct NpyLayout {
    ElementType element{};
    Extents extents;
    bool isFortranOrder = false;
    bool isBigEndian = false;
    std::size_t offset = 0; ///< The byte offset of the data in the file.
};

/// Parses the header. `content` need only be the start of the file. Throws Error.
NpyLayout npyLayoutOf(std::string_view content);

/// Reads either byte order, and C or Fortran order. Throws Error.
Tensor decodeNpy(std::string_view content);

/// The .npy header that precedes the tensor's bytes.
std::string npyHeader(const Tensor& tensor);

} // namespace ty
