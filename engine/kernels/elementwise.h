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

/// The mean of each channel of each picture, with the channels last.
class ChannelMeans {
public:
    ChannelMeans(const Processor& processor, Size pictures, Size pixels, Size channels);

    Size scratchSize() const { return pictures_ * bands_ * channels_; }
    void operator()(const float* input, float* means, float* scratch) const;

private:
    Processor processor_;
    Size pictures_;
    Size pixels_;
    Size channels_;
    Size bands_; ///< Each band of pixels is summed separately, which keeps the rounding error small.
};

} // namespace ty::kernels
