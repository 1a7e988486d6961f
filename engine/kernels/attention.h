#pragma once

#include "engine/kernels/batches.h"
#include "engine/kernels/gemm.h"

namespace ty::kernels {

/// softmax(queries · keys) · values for each head, a few rows at a time, so the scores never leave the cache.
class Attention {
public:
    struct Sizes {
        std::vector<Size> heads; ///< The outer axes, the batch among them.
        Size queries = 0;
        Size depth = 0;
        Size keys = 0;
        Size valueWidth = 0;
    };

    struct Operands {
        BatchedMatrices queries; ///< Their column stride must be 1.
        BatchedMatrices keys;    ///< A column for each key.
        BatchedMatrices values;
        std::vector<BatchedPostOp> beforeSoftmax;
        std::vector<BatchedPostOp> afterSoftmax;
        Rows<float> result;
        OuterStrides resultOuter;
    };

    Attention(const Processor& processor, const Sizes& sizes);

    Size scratchSize() const { return processor_.threads * threadSize(); }
    void operator()(const Operands& operands, float* scratch) const;

private:
    static constexpr Size rowsAtOnce = 4 * tileHeight;

    Size scoresStride() const { return roundedUp(sizes_.keys, widestVector); }
    Size threadSize() const { return keys_.size() + values_.size() + rowsAtOnce * scoresStride(); }
    std::span<const BatchedPostOp> foldScales(const Operands& operands, Size head, float* keys) const;
    void normalise(const Operands& operands, Size head, Size row, Size rows, Rows<float> scores,
                   float* factors) const;
    void attend(const Operands& operands, Size head, Size first, Size end, float* scratch) const;

    Processor processor_;
    Sizes sizes_;
    PackedShape keys_;
    PackedShape values_;
    Size heads_ = 1;
    Size parts_; ///< The number of tasks that each head's queries are split into.
};

} // namespace ty::kernels
