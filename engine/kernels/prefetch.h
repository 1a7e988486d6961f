#pragma once

#include "engine/kernels/kernel_table.h"

/// For kernels that take turns at reading memory and at multiplying, so that the two overlap.
namespace ty::kernels {

inline void prefetch(const float* values, Size count) {
    constexpr int secondLevel = 2;
    for (Size at = 0; at < count; at += widestVector)
        __builtin_prefetch(values + at, 0, secondLevel);
}

/// One row of a result, and all that its epilogue reads for it.
inline void prefetchResult(Rows<float> result, const Epilogue& epilogue, Size row, Size columns) {
    prefetch(result.at(row), columns);
    if (epilogue.residual.data)
        prefetch(epilogue.residual.at(row), columns);
    for (const PostOp& postOp : epilogue.postOps) {
        if (postOp.operand.rowStride != 0)
            prefetch(postOp.from(epilogue.firstRow + row, epilogue.firstColumn).operand.data, columns);
    }
}

} // namespace ty::kernels
