#pragma once

#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// The number of floats that stay in a core's private cache while other data streams through it.
inline constexpr Size cachedFloats = 64 * 1024;

/// Whether threads that each take whole strips of so many columns get nearly the same work.
constexpr bool dividesIntoStrips(Size columns, int threads) {
    return 8 * std::min(partsOf(columns, threads * stripWidth) * stripWidth, columns) * threads <=
           9 * columns;
}

/// What a run knows of one of the layers that a kernel computes together.
struct PackedLayer {
    const float* packed = nullptr;
    Epilogue epilogue;
};

/// The packed layout of a Gemm's right-hand matrix (depth × columns). It is stored in the order of use: strip
/// by strip, with each strip in chunks that fit a core's cache.
class PackedShape {
public:
    PackedShape(const KernelTable& table, Size depth, Size columns);

    Size depth() const { return depth_; }
    Size columns() const { return columns_; }
    Size size() const { return depth_ * roundedUp(columns_, widestVector); }
    Size strips() const { return partsOf(columns_, stripWidth); }
    Size widthOf(Size strip) const { return std::min(columns_ - strip * stripWidth, stripWidth); }

    void pack(Strided matrix, float* packed, int threads) const;

    /// Multiplies `left` by one strip of the packed matrix. `result` and `epilogue` must already be offset to
    /// the strip's first column.
    void multiplyStrip(Rows<const float> left, Size rows, const float* packed, Size strip, Rows<float> result,
                       const Epilogue& epilogue, bool prefetchesNext) const;

    /// The same for a product that lacks only its right side. It prefetches from the first `readable` floats.
    void multiplyStrip(StripGemm product, const float* packed, Size strip, Size readable) const;

    /// Multiplies by all the strips, on this thread.
    void multiply(Rows<const float> left, Size rows, const float* packed, Rows<float> result,
                  const Epilogue& epilogue) const;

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
    Size blocks_;        ///< The number of blocks that the rows are split into.
};

} // namespace ty::kernels
