#include "engine/kernels/fip_gemm.h"

#include "engine/kernels/gemm.h"

#include <cmath>
#include <utility>
#include <vector>

namespace ty::kernels {
namespace {

/// Copies the terms [first, end) of one result's window.
void copyWindow(const PictureWindow& window, Rows<const float> input, Size pixel, Size first, Size end,
                float* to) {
    const auto& [pictures, channels, down, across] = window;
    const Size picture = pixel / across.output / down.output;
    const Size top = pixel / across.output % down.output * down.stride - down.pad;
    const Size left = pixel % across.output * across.stride - across.pad;
    for (Size tap = first / channels; first < end; ++tap) {
        const Size y = top + tap / across.kernel * down.dilation;
        const Size x = left + tap % across.kernel * across.dilation;
        const Size count = std::min((tap + 1) * channels, end) - first;
        const bool isInside = y >= 0 && y < down.input && x >= 0 && x < across.input;
        to =
            isInside
                ? std::copy_n(input.at((picture * down.input + y) * across.input + x, first - tap * channels),
                              count, to)
                : std::fill_n(to, count, 0.0F);
        first += count;
    }
}

} // namespace

bool hasSpareAdders() {
#ifdef __x86_64__
    return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
#else
    return false;
#endif
}

FipWeights::FipWeights(const KernelTable& table, Size depth, Size columns)
    : kernels_(&table),
      depth_(depth),
      columns_(columns),
      chunkDepth_(roundedUp(partsOf(depth, partsOf(depth, deepestChunk)), widestVector)) {}

FipWeights::Chunk FipWeights::chunkAt(Size index, const float* packed) const {
    const Size first = index * chunkDepth_;
    const Size depth = std::min(chunkDepth_, depth_ - first);
    const float* panels = packed + first * paddedColumns() + index * notesSize();
    const float* rowUnits = panels + depth * paddedColumns();
    const float* units = rowUnits + chunkDepth_;
    return {first, depth, panels, rowUnits, {units, units + paddedColumns()}};
}

bool FipWeights::packChunk(Size index, Strided matrix, float* packed, int threads) const {
    const Chunk chunk = chunkAt(index, packed);
    const auto writable = [packed](const float* part) { return packed + (part - packed); };
    const Size width = fipPanelVectors * kernels_->lanes;
    const Size panels = partsOf(columns_, width);
    const auto panelFrom = [&](Size column) {
        return Rows<float>{writable(chunk.panels + column * chunk.depth),
                           std::min(paddedColumns() - column, width)};
    };

    std::vector<float> sizes(panels * chunk.depth);
    forEachTask(panels, threads, [&](Size panel, int) {
        const Size column = panel * width;
        Strided part = matrix;
        part.data += chunk.first * matrix.rowStride + column * matrix.columnStride;
        kernels_->packStrip(part, chunk.depth, std::min(columns_ - column, width), panelFrom(column).data);
        kernels_->measureRows(panelFrom(column).readOnly(), chunk.depth, &sizes[panel * chunk.depth]);
    });
    std::vector<float> scales(chunk.depth);
    kernels_->reduceColumns(Reduction::Sum, {sizes.data(), chunk.depth}, panels, chunk.depth,
                            static_cast<float>(columns_), scales.data());
    float* rowUnits = writable(chunk.rowUnits);
    std::fill_n(rowUnits, chunkDepth_, 0.0F);
    for (Size row = 0; row < chunk.depth; ++row) {
        if (!std::isfinite(scales[row]))
            return false;
        rowUnits[row] = std::isnormal(scales[row]) ? std::exp2(std::round(std::log2(scales[row]))) : 0;
        scales[row] = rowUnits[row] > 0 ? 1 / rowUnits[row] : 0;
    }

    std::atomic<bool> isDense = true;
    forEachTask(panels, threads, [&](Size panel, int) {
        const Size column = panel * width;
        if (!kernels_->balancePanel(panelFrom(column), chunk.depth, scales.data(),
                                    writable(chunk.columns.units + column),
                                    writable(chunk.columns.pairSums + column)))
            isDense = false;
    });
    return isDense;
}

bool FipWeights::pack(Strided matrix, float* packed, int threads) const {
    for (Size index = 0; index < chunks(); ++index) {
        if (!packChunk(index, matrix, packed, threads))
            return false;
    }
    return true;
}

bool FipGemm::isWorthwhile(Size depth, Size columns) { return depth >= 128 && columns >= 192; }

FipGemm::FipGemm(int threads, Size rows, const FipWeights& weights)
    : threads_(threads), rows_(rows), weights_(weights) {
    // Threads that divide the columns each pack all rows, so they divide the rows if each then has enough.
    constexpr Size enoughRows = 48;
    const Size height = weights.size() <= cachedFloats ? enoughRows : 2 * cachedFloats / weights.chunkDepth();
    blocks_ = partsOf(rows, height);
    if (rows >= threads * (dividesIntoStrips(weights.columns(), threads) ? enoughRows : 2 * tileHeight))
        blocks_ = roundedUp(blocks_, threads);
}

template <class Left>
void FipGemm::multiply(const Left& partOfLeft, const float* packed, Rows<float> result,
                       const Epilogue& epilogue, float* scratch) const {
    const KernelTable& table = weights_.table();
    const Size strips = partsOf(weights_.columns(), stripWidth);
    const Rows<float> ofThreads{scratch, threadSize()};
    for (Size index = 0; index < weights_.chunks(); ++index) {
        const FipWeights::Chunk chunk = weights_.chunkAt(index, packed);
        const Epilogue last = index + 1 == weights_.chunks() ? epilogue : Epilogue();
        for (int thread = 0; thread < threads_; ++thread)
            *ofThreads.at(thread) = -1;
        forEachTask(blocks_ * strips, threads_, [&](Size task, int thread) {
            const Size block = task / strips;
            const Size column = task % strips * stripWidth;
            const Size row = startOfPart(block, blocks_, rows_);
            const Size rows = startOfPart(block + 1, blocks_, rows_) - row;
            const Rows<float> left{ofThreads.at(thread, widestVector), fip_row::stride};
            if (std::exchange(*ofThreads.at(thread), static_cast<float>(block)) != static_cast<float>(block))
                table.packFipRows(partOfLeft(chunk, row, rows, left), rows, chunk.depth, chunk.rowUnits,
                                  left.data);
            const float* right = chunk.panels + column * chunk.depth;
            const Size stripSize = chunk.depth * stripWidth;
            table.multiplyFip(
                {.left = left.readOnly(),
                 .rows = rows,
                 .depth = chunk.depth,
                 .right = right,
                 .columns = std::min(weights_.columns() - column, stripWidth),
                 .result = result.from(row, column),
                 .epilogue = last.from(row, column),
                 .accumulates = index > 0,
                 .prefetchCount = std::min(stripSize, packed + weights_.size() - right - stripSize)},
                {chunk.columns.units + column, chunk.columns.pairSums + column});
        });
    }
}

void FipGemm::operator()(Rows<const float> left, const float* packed, Rows<float> result,
                         const Epilogue& epilogue, float* scratch) const {
    multiply([&](const FipWeights::Chunk& chunk, Size row, Size,
                 Rows<float>) { return left.from(row, chunk.first); },
             packed, result, epilogue, scratch);
}

void FipGemm::operator()(const PictureWindow& window, Rows<const float> input, const float* packed,
                         Rows<float> result, const Epilogue& epilogue, float* scratch) const {
    const auto gather = [&](const FipWeights::Chunk& chunk, Size row, Size rows, Rows<float> spare) {
        for (Size at = 0; at < rows; ++at)
            copyWindow(window, input, row + at, chunk.first, chunk.first + chunk.depth, spare.at(at));
        return spare.readOnly();
    };
    multiply(gather, packed, result, epilogue, scratch);
}

} // namespace ty::kernels
