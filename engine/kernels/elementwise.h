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

    void operator()() const;
};

/// Applies layer norm or RMS norm to contiguous rows.
void normaliseRows(const Processor& processor, const RowNorm& norm, Size rows, const float* from, float* to);

void softmaxRows(const Processor& processor, Size rows, Size length, const float* from, float* to);

/// Gives the sum of each row, over the divisor.
void sumEachRow(const Processor& processor, Size rows, Size length, float divisor, const float* from,
                float* sums);

/// The sum of each column of each of some matrices, over the divisor. With the channels last, a picture is a
/// matrix with a column for each channel.
class ColumnSums {
public:
    ColumnSums(const Processor& processor, Size matrices, Size rows, Size columns, float divisor);

    Size scratchSize() const { return matrices_ * bands_ * columns_; }
    void operator()(const float* input, float* sums, float* scratch) const;

private:
    Processor processor_;
    Size matrices_;
    Size rows_;
    Size columns_;
    float divisor_;
    Size bands_; ///< Each band of rows is summed separately, which keeps the rounding error small.
};

} // namespace ty::kernels
