#pragma once

#include "engine/kernels/post_op.h"

#include <vector>

namespace ty::kernels {

/// Where an operand's matrices lie: its strides along a kernel's outer axes.
using OuterStrides = std::vector<Size>;

/// Of the matrix with this row-major index.
inline Size offsetOf(Size index, const std::vector<Size>& outerSizes, const OuterStrides& strides) {
    Size offset = 0;
    for (std::size_t axis = strides.size(); axis-- > 0; index /= outerSizes[axis])
        offset += index % outerSizes[axis] * strides[axis];
    return offset;
}

/// A postOp over many matrices.
struct BatchedPostOp {
    PostOp postOp;
    OuterStrides outer; ///< Empty without an operand.

    PostOp at(Size index, const std::vector<Size>& outerSizes) const {
        PostOp moved = postOp;
        moved.operand.data += offsetOf(index, outerSizes, outer);
        return moved;
    }
};

struct BatchedMatrices {
    Strided first;
    OuterStrides outer;

    Strided at(Size index, const std::vector<Size>& outerSizes) const {
        return {first.data + offsetOf(index, outerSizes, outer), first.rowStride, first.columnStride};
    }
};

} // namespace ty::kernels
