#pragma once

#include "engine/kernels/batches.h"
#include "engine/kernels/gemm.h"

namespace ty::kernels {

/// Products of matrices that are both known only at run time. Each task packs the strip that it multiplies
/// by.
class BatchedGemm {
public:
    struct Sizes {
        std::vector<Size> batch;
        Size rows = 0;
        Size depth = 0;
        Size columns = 0;
    };

    struct Operands {
        BatchedMatrices left; ///< Their column stride must be 1.
        BatchedMatrices right;
        std::vector<BatchedPostOp> postOps;
        float* result = nullptr; ///< Row-major.
    };

    BatchedGemm(const Processor& processor, const Sizes& sizes);

    Size scratchSize() const { return processor_.threads * stripSize(); }
    void operator()(const Operands& operands, float* scratch) const;

private:
    Size stripSize() const {
        return sizes_.depth * roundedUp(std::min(sizes_.columns, stripWidth), widestVector);
    }

    Processor processor_;
    Sizes sizes_;
    Size strips_; ///< Those of all the matrices.
    Size parts_;  ///< The number of tasks that each strip's rows are split into.
};

} // namespace ty::kernels
