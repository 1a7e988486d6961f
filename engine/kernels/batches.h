#pragma once

#include "engine/kernels/post_op.h"

#include <vector>

namespace ty::kernels {

/// An operand's strides along a kernel's outer (batch) axes, in floats.
using OuterStrides = std::vector<Size>;

/// The offset, in floats, of the matrix that has this row-major index among the outer axes.
inline Size offsetOf(Size index, const std::vector<Size>& outerSizes, const OuterStrides& strides) {
    Size offset = 0;
    for (std::size_t axis = strides.size(); axis-- > 0; index /= outerSizes[axis])
        offset += index % outerSizes[axis] * strides[axis];
    return offset;
}

/// A post-op that is applied to a batch of matrices.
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
