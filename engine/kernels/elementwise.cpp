#include "engine/kernels/elementwise.h"

#include <numeric>

namespace ty::kernels {
namespace {

constexpr Size pieceFloats = 2048;

} // namespace

Size ElementwiseChain::matrices() const {
    return std::accumulate(outerSizes.begin(), outerSizes.end(), Size{1}, std::multiplies());
}

Rows<const float> ElementwiseChain::compute(const Piece& piece, Rows<float> target) const {
    Strided source = input.at(piece.matrix, outerSizes);
    source.data += piece.row * source.rowStride + piece.column * source.columnStride;
    Rows<const float> from{source.data, source.rowStride};
    if (source.columnStride != 1 && columns > 1) {
        processor.table->copy(source, target, piece.rows, piece.columns);
        from = target.readOnly();
    }
    for (const BatchedPostOp& postOp : postOps) {
        processor.table->apply(postOp.at(piece.matrix, outerSizes).from(piece.row, piece.column), from,
                               target, piece.rows, piece.columns);
        from = target.readOnly();
    }
    return from;
}

void ElementwiseChain::operator()() const {
    // A transposing copy works on squares.
    const Size pieceWidth = std::min(columns, input.first.columnStride > 1 ? stripWidth : pieceFloats);
    const Size pieceHeight = pieceFloats / pieceWidth;
    const Size across = partsOf(columns, pieceWidth);
    const Size down = partsOf(rows, pieceHeight);
    forEachBand(matrices() * across * down, processor.threads, [&](Size first, Size count) {
        for (Size index = first; index < first + count; ++index) {
            const Size row = index / across % down * pieceHeight;
            const Size column = index % across * pieceWidth;
            const Piece piece{index / across / down, row, column, std::min(rows - row, pieceHeight),
                              std::min(columns - column, pieceWidth)};
            const Rows<float> target =
                result.from(row, column + offsetOf(piece.matrix, outerSizes, resultOuter));
            if (const Rows<const float> values = compute(piece, target); onlyReads())
                processor.table->copy({values.data, values.stride, input.first.columnStride}, target,
                                      piece.rows, piece.columns);
        }
    });
}

void normaliseRows(const Processor& processor, const RowNorm& norm, Size rows, const float* from, float* to) {
    forEachBand(rows, processor.threads, [&](Size first, Size count) {
        processor.table->normalise(norm, from + first * norm.length, to + first * norm.length, count);
    });
}

void softmaxRows(const Processor& processor, Size rows, Size length, const float* from, float* to) {
    forEachBand(rows, processor.threads, [&](Size first, Size count) {
        processor.table->softmax({from + first * length, length}, {to + first * length, length}, count,
                                 length);
    });
}

} // namespace ty::kernels
