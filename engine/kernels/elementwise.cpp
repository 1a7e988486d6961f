#include "engine/kernels/elementwise.h"

namespace ty::kernels {
namespace {

constexpr Size pieceFloats = 2048;

/// Limits the number of tasks, because claiming one costs about as much as processing a few hundred elements.
Size tasksFor(Size pieces, int threads) { return std::min<Size>(pieces, threads > 1 ? 8 * threads : 1); }

/// Calls `work(first, count)` for a few bands of rows.
template <class Work>
void forEachBand(Size rows, int threads, const Work& work) {
    const Size tasks = tasksFor(rows, threads);
    forEachTask(tasks, threads, [&](Size task, int) {
        const Size first = startOfPart(task, tasks, rows);
        work(first, startOfPart(task + 1, tasks, rows) - first);
    });
}

} // namespace

void ElementwiseChain::operator()() const {
    // A transposing copy works on squares.
    const Size pieceWidth = std::min(columns, input.first.columnStride > 1 ? stripWidth : pieceFloats);
    const Size pieceHeight = pieceFloats / pieceWidth;
    const Size across = partsOf(columns, pieceWidth);
    const Size down = partsOf(rows, pieceHeight);
    Size pieces = across * down;
    for (const Size size : outerSizes)
        pieces *= size;
    const Size tasks = tasksFor(pieces, processor.threads);
    forEachTask(tasks, processor.threads, [&](Size task, int) {
        const Size end = startOfPart(task + 1, tasks, pieces);
        for (Size piece = startOfPart(task, tasks, pieces); piece < end; ++piece) {
            const Size matrix = piece / across / down;
            const Size row = piece / across % down * pieceHeight;
            const Size column = piece % across * pieceWidth;
            const Size height = std::min(rows - row, pieceHeight);
            const Size width = std::min(columns - column, pieceWidth);
            const Rows<float> target = result.from(row, column + offsetOf(matrix, outerSizes, resultOuter));
            Strided source = input.at(matrix, outerSizes);
            source.data += row * source.rowStride + column * source.columnStride;
            Rows<const float> from{source.data, source.rowStride};
            if (postOps.empty() || source.columnStride != 1) {
                processor.table->copy(source, target, height, width);
                from = target.readOnly();
            }
            for (const BatchedPostOp& postOp : postOps) {
                processor.table->apply(postOp.at(matrix, outerSizes).from(row, column), from, target, height,
                                       width);
                from = target.readOnly();
            }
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

void sumEachRow(const Processor& processor, Size rows, Size length, float divisor, const float* from,
                float* sums) {
    forEachBand(rows, processor.threads, [&](Size first, Size count) {
        processor.table->sumAlongRows(from + first * length, count, length, divisor, sums + first);
    });
}

ColumnSums::ColumnSums(const Processor& processor, Size matrices, Size rows, Size columns, float divisor)
    : processor_(processor),
      matrices_(matrices),
      rows_(rows),
      columns_(columns),
      divisor_(divisor),
      bands_(partsOf(rows, 256)) {}

void ColumnSums::operator()(const float* input, float* sums, float* scratch) const {
    const KernelTable& table = *processor_.table;
    const Size strips = partsOf(columns_, stripWidth);
    forEachTask(matrices_ * bands_ * strips, processor_.threads, [&](Size task, int) {
        const Size band = task / strips;
        const Size first = startOfPart(band, bands_, rows_);
        const Size column = task % strips * stripWidth;
        table.sumRows({input + first * columns_ + column, columns_},
                      startOfPart(band + 1, bands_, rows_) - first, std::min(columns_ - column, stripWidth),
                      1, scratch + band * columns_ + column);
    });
    for (Size matrix = 0; matrix < matrices_; ++matrix)
        table.sumRows({scratch + matrix * bands_ * columns_, columns_}, bands_, columns_, 1 / divisor_,
                      sums + matrix * columns_);
}

} // namespace ty::kernels
