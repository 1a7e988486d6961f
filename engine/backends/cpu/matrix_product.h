#pragma once

#include <cstdint>

namespace ty::cpu {

/// Row-major floats, which a product reads as they are or transposed.
struct MatrixOperand {
    const float* data = nullptr;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    bool isTransposed = false;
};

/// Adds `scale` × `left` × `right` to a row-major result.
void addProduct(float* result, float scale, const MatrixOperand& left, const MatrixOperand& right);

} // namespace ty::cpu
