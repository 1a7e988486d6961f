#pragma once

#include "engine/kernels/batches.h"
#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// Applies post-ops to a tensor, in pieces that fit the L1 cache. Without post-ops, it copies the tensor.
struct ElementwiseChain {
    Processor processor;
    std::vector<Size> outerSizes;
    Size rows = 1;
    Size columns = 1;
    BatchedMatrices input;
    std::vector<BatchedPostOp> postOps;
    Rows<float> result;
    OuterStrides resultOuter;

    /// A part of one of the matrices.
    struct Piece {
        Size matrix;
        Size row;
        Size column;
        Size rows;
        Size columns;
    };

    Size matrices() const;
    bool onlyReads() const { return postOps.empty() && (input.first.columnStride == 1 || columns == 1); }

    /// Returns the piece's values: in `target`, or in the input if the chain only reads that.
    Rows<const float> compute(const Piece& piece, Rows<float> target) const;

    void operator()() const;
};

/// Applies layer norm or RMS norm to contiguous rows.
void normaliseRows(const Processor& processor, const RowNorm& norm, Size rows, const float* from, float* to);

void softmaxRows(const Processor& processor, Size rows, Size length, const float* from, float* to);

} // namespace ty::kernels
