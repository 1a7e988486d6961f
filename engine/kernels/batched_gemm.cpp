#include "engine/kernels/batched_gemm.h"

namespace ty::kernels {

BatchedGemm::BatchedGemm(const Processor& processor, const Sizes& sizes)
    : processor_(processor), sizes_(sizes), strips_(partsOf(sizes.columns, stripWidth)) {
    for (const Size size : sizes.batch)
        strips_ *= size;
    // Each part packs its strip again, so strips are split only when there are few of them.
    const bool areEnough = strips_ % processor.threads == 0 || strips_ >= 4 * processor.threads;
    parts_ = areEnough ? 1 : std::min<Size>(processor.threads, partsOf(sizes.rows, 4 * tileHeight));
}

void BatchedGemm::operator()(const Operands& operands, float* scratch) const {
    const Size columns = sizes_.columns;
    const Size strips = partsOf(columns, stripWidth);
    forEachTask(strips_ * parts_, processor_.threads, [&](Size task, int thread) {
        const Size matrix = task / strips / parts_;
        const Size part = task / strips % parts_;
        const Size row = startOfPart(part, parts_, sizes_.rows);
        const Size rows = startOfPart(part + 1, parts_, sizes_.rows) - row;
        const Size column = task % strips * stripWidth;
        const PackedShape strip(*processor_.table, sizes_.depth, std::min(columns - column, stripWidth));
        float* packed = scratch + thread * stripSize();
        Strided right = operands.right.at(matrix, sizes_.batch);
        right.data += column * right.columnStride;
        strip.pack(right, packed, 1);

        const Strided left = operands.left.at(matrix, sizes_.batch);
        const Rows<float> result{operands.result + (matrix * sizes_.rows + row) * columns + column, columns};
        strip.multiplyStrip({left.data + row * left.rowStride, left.rowStride}, rows, packed, 0, result, {},
                            false);
        for (const BatchedPostOp& postOp : operands.postOps)
            processor_.table->apply(postOp.at(matrix, sizes_.batch).from(row, column), result.readOnly(),
                                    result, rows, strip.columns());
    });
}

} // namespace ty::kernels
