#include "engine/backends/cpu/matrix_product.h"

#include <dnnl.hpp>

namespace ty::cpu {

void addProduct(float* result, float scale, const MatrixOperand& left, const MatrixOperand& right) {
    const std::int64_t rows = left.isTransposed ? left.columns : left.rows;
    const std::int64_t depth = left.isTransposed ? left.rows : left.columns;
    const std::int64_t columns = right.isTransposed ? right.rows : right.columns;
    if (rows * depth * columns > 0)
        dnnl::error::wrap_c_api(dnnl_sgemm(left.isTransposed ? 'T' : 'N', right.isTransposed ? 'T' : 'N',
                                           rows, columns, depth, scale, left.data, left.columns, right.data,
                                           right.columns, 1, result, columns),
                                "could not multiply two matrices");
}

} // namespace ty::cpu
