#include "engine/kernels/training/transposed_gemm.h"

namespace ty::kernels {

void TransposedGemm::operator()(Rows<const float> left, Rows<const float> right, Rows<float> result,
                                float* scratch) const {
    constexpr Size mostRows = 48 * tileHeight;
    const Size blocks = std::min(roundedUp(partsOf(rows, mostRows), processor.threads), rows);
    forEachTask(blocks, processor.threads, [&](Size block, int thread) {
        const Size row = startOfPart(block, blocks, rows);
        const Rows<float> strip{scratch + thread * chunkDepth * stripWidth, stripWidth};
        for (Size first = 0; first < depth; first += chunkDepth) {
            const Size count = std::min(chunkDepth, depth - first);
            for (Size column = 0; column < columns; column += stripWidth) {
                const Size width = std::min(columns - column, stripWidth);
                processor.table->copy({right.at(first, column), right.stride, 1}, strip, count, width);
                processor.table->multiply({.left = left.from(first, row),
                                           .rows = startOfPart(block + 1, blocks, rows) - row,
                                           .depth = count,
                                           .right = strip.data,
                                           .columns = width,
                                           .result = result.from(row, column),
                                           .accumulates = first > 0,
                                           .isTransposed = true});
            }
        }
    });
}

} // namespace ty::kernels
