#pragma once

#include "engine/core/os/thread_team.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/common/rules.h"

#include <algorithm>

namespace ty::ops {

/// The size and memory layout of a matrix. Strides are in elements.
struct Matrix {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t rowStride = 0;
    std::int64_t columnStride = 0;

    static Matrix rowMajor(std::int64_t rows, std::int64_t columns) { return {rows, columns, columns, 1}; }
    Matrix transposed() const { return {columns, rows, columnStride, rowStride}; }
};

/// The layouts of the three matrices in c = a · b.
struct Product {
    Matrix a;
    Matrix b;
    Matrix c;

    /// The products of the backward pass: gradA = gradOutput · bᵀ, and gradB = aᵀ · gradOutput.
    Product forGradientOfA() const { return {c, b.transposed(), a}; }
    Product forGradientOfB() const { return {a.transposed(), c, b}; }

    /// result += scale × left · right
    template <class T>
    void addTo(T* result, const T* left, const T* right, Total<T> scale = 1) const {
        // Several columns are computed together, so each element of `left` is loaded once for all of them.
        constexpr std::int64_t width = 16;
        constexpr std::int64_t leastParallelWork = 1 << 15;
        const std::int64_t strips = (c.columns + width - 1) / width;
        forEachIndex(
            c.rows * strips, c.rows * c.columns * a.columns > leastParallelWork, [&](std::int64_t tile) {
                const std::int64_t row = tile % c.rows;
                const std::int64_t first = tile / c.rows * width;
                const std::int64_t count = std::min(width, c.columns - first);
                std::array<Total<T>, width> sums{};
                for (std::int64_t k = 0; k < a.columns; ++k) {
                    const Total<T> factor = wrapping(left[row * a.rowStride + k * a.columnStride]);
                    for (std::int64_t at = 0; at < count; ++at)
                        sums[at] += factor * wrapping(right[k * b.rowStride + (first + at) * b.columnStride]);
                }
                for (std::int64_t at = 0; at < count; ++at) {
                    T& cell = result[row * c.rowStride + (first + at) * c.columnStride];
                    cell = static_cast<T>(wrapping(cell) + scale * sums[at]);
                }
            });
    }
};

/// The product that a Gemm node computes. The node's shapes must be concrete.
Product linearProduct(const NodeContext& context);

/// A MatMul whose shapes are concrete: one product for each index of `batch`.
struct BatchedProduct {
    Product product;
    Extents batch;
    /// Each input's batch axes, padded to the rank of `batch`. Broadcast axes have size 1.
    std::array<Extents, 2> inputBatches;
};
BatchedProduct batchedProduct(const NodeContext& context, int rightPort = 1);

/// Visits each product, with the offsets of its a, b and c.
StridedWalk<3> productWalk(const BatchedProduct& batched);

/// The shape of the product of input 0 and the input on `rightPort`. Throws Error when they do not fit.
Shape productShape(const NodeContext& context, int rightPort = 1);
double productFlops(const NodeContext& context);

} // namespace ty::ops
