#pragma once

#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// The right side of a product, stored in the order of its use: strip by strip, and each in chunks that stay
/// in a core's cache.
class PackedShape {
public:
    PackedShape(const KernelTable& table, Size depth, Size columns);

    Size depth() const { return depth_; }
    Size columns() const { return columns_; }
    Size size() const { return depth_ * roundedUp(columns_, widestVector); }
    Size strips() const { return partsOf(columns_, stripWidth); }
    Size widthOf(Size strip) const { return std::min(columns_ - strip * stripWidth, stripWidth); }

    void pack(Strided matrix, float* packed, int threads) const;

    /// The result and the epilogue start at the strip.
    void multiplyStrip(Rows<const float> left, Size rows, const float* packed, Size strip, Rows<float> result,
                       const Epilogue& epilogue, bool fetchesNext) const;

private:
    const KernelTable* kernels_;
    Size depth_;
    Size columns_;
    Size chunkDepth_;
};

/// A matrix times packed weights: a linear layer, or a 1×1 convolution with its channels last.
class Gemm {
public:
    Gemm(const Processor& processor, Size rows, const PackedShape& weights);

    void operator()(Rows<const float> left, const float* packed, Rows<float> result,
                    const Epilogue& epilogue) const;

private:
    int threads_;
    Size rows_;
    PackedShape weights_;
    bool sharesWeights_; ///< Each thread takes some of the rows, rather than some of the strips.
    Size blocks_;        ///< Of rows.
};

} // namespace ty::kernels
