#pragma once

#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// Whether this CPU has a vector adder beside each multiply-add unit, as AMD's with AVX-512 do.
bool hasSpareAdders();

/// Weights that are packed for Winograd's fast inner product (FIP):
///
///     a·b + c·d = (a + d)(c + b) − a·c − b·d
///
/// The last two products belong to one side each, so they are summed beforehand. A pair of terms then takes
/// one multiply-add and two additions. Half of the terms are paired, which keeps both kinds of unit busy.
///
/// Adding an input to a weight loses the smaller one's digits. So rows and columns are divided by powers of
/// two, their units, until all are about as large. Errors then follow the size of a whole row of the input,
/// which suits only weights in which each result depends on most inputs.
class FipWeights {
public:
    /// Rows of the weights that are packed together.
    struct Chunk {
        Size first;
        Size depth;
        const float* panels;
        const float* rowUnits;
        FipColumns columns;
    };

    FipWeights(const KernelTable& table, Size depth, Size columns);

    const KernelTable& table() const { return *kernels_; }
    Size depth() const { return depth_; }
    Size columns() const { return columns_; }
    Size chunks() const { return partsOf(depth_, chunkDepth_); }
    Size chunkDepth() const { return chunkDepth_; }
    Size size() const { return depth_ * paddedColumns() + chunks() * notesSize(); }

    /// False if the weights are not finite, or a quarter of some column is negligible.
    bool pack(Strided matrix, float* packed, int threads) const;

    Chunk chunkAt(Size index, const float* packed) const;

private:
    Size paddedColumns() const { return roundedUp(columns_, widestVector); }
    /// What each chunk has after its panels: the rows' units, and the columns' units and pair sums.
    Size notesSize() const { return chunkDepth_ + 2 * paddedColumns(); }
    bool packChunk(Size index, Strided matrix, float* packed, int threads) const;

    const KernelTable* kernels_;
    Size depth_;
    Size columns_;
    Size chunkDepth_;
};

/// A matrix times such weights.
class FipGemm {
public:
    /// Whether each packed row is multiplied by enough weights to pay for packing it.
    static bool isWorthwhile(Size depth, Size columns);

    FipGemm(int threads, Size rows, const FipWeights& weights);

    Size scratchSize() const { return threads_ * threadSize(); }
    void operator()(Rows<const float> left, const float* packed, Rows<float> result, const Epilogue& epilogue,
                    float* scratch) const;

    /// The same for a left side whose rows are a convolution's windows, each tap after tap.
    void operator()(const PictureWindow& window, Rows<const float> input, const float* packed,
                    Rows<float> result, const Epilogue& epilogue, float* scratch) const;

private:
    /// A thread's scratch has the number of the block that it last packed, and then that block.
    Size threadSize() const { return widestVector + partsOf(rows_, blocks_) * fip_row::stride; }

    /// `partOfLeft(chunk, row, rows, spare)` gives those terms of the left side, in `spare` if it must copy
    /// them.
    template <class Left>
    void multiply(const Left& partOfLeft, const float* packed, Rows<float> result, const Epilogue& epilogue,
                  float* scratch) const;

    int threads_;
    Size rows_;
    FipWeights weights_;
    Size blocks_; ///< The number of blocks that the rows are split into.
};

} // namespace ty::kernels
