#include "engine/kernels/attention.h"

namespace ty::kernels {

Attention::Attention(const Processor& processor, const Sizes& sizes)
    : processor_(processor),
      sizes_(sizes),
      keys_(*processor.table, sizes.depth, sizes.keys),
      values_(*processor.table, sizes.keys, sizes.valueWidth) {
    for (const Size size : sizes.heads)
        heads_ *= size;
    // Each part packs its head's keys and values again, so heads are split only when there are few of them.
    const bool areEnough = heads_ % processor.threads == 0 || heads_ >= 4 * processor.threads;
    parts_ = areEnough ? 1 : std::min<Size>(processor.threads, partsOf(sizes.queries, rowsAtOnce));
}

void Attention::attend(const Operands& operands, Size head, Size first, Size end, float* scratch) const {
    const std::vector<Size>& outer = sizes_.heads;
    float* keys = scratch;
    float* values = keys + keys_.size();
    const Rows<float> scores{values + values_.size(), scoresStride()};
    const Strided givenKeys = operands.keys.at(head, outer);
    const Strided givenValues = operands.values.at(head, outer);
    // Packing costs more than one query gains by it.
    const bool readsInPlace = sizes_.queries == 1 && givenKeys.rowStride == 1 &&
                              givenKeys.columnStride == sizes_.depth && givenValues.columnStride == 1 &&
                              givenValues.rowStride == sizes_.valueWidth;
    if (!readsInPlace) {
        keys_.pack(givenKeys, keys, 1);
        values_.pack(givenValues, values, 1);
    }
    const Strided queries = operands.queries.at(head, outer);
    const Rows<float> result = operands.result.from(0, offsetOf(head, outer, operands.resultOuter));

    for (Size row = first; row < end; row += rowsAtOnce) {
        const Size rows = std::min(end - row, rowsAtOnce);
        const auto applyAll = [&](const std::vector<BatchedPostOp>& postOps) {
            for (const BatchedPostOp& postOp : postOps)
                processor_.table->apply(postOp.at(head, outer).from(row, 0), scores.readOnly(), scores, rows,
                                        sizes_.keys);
        };
        if (readsInPlace)
            processor_.table->dotRows(queries.data, givenKeys.data, sizes_.keys, sizes_.depth, scores.at(0));
        for (Size strip = 0; !readsInPlace && strip < keys_.strips(); ++strip)
            keys_.multiplyStrip({queries.data + row * queries.rowStride, queries.rowStride}, rows, keys,
                                strip, scores.from(0, strip * stripWidth), {}, false);
        applyAll(operands.beforeSoftmax);
        processor_.table->softmax(scores.readOnly(), scores, rows, sizes_.keys);
        applyAll(operands.afterSoftmax);
        if (readsInPlace)
            processor_.table->weighRows(scores.at(0), givenValues.data, sizes_.keys, sizes_.valueWidth,
                                        result.at(0));
        for (Size strip = 0; !readsInPlace && strip < values_.strips(); ++strip)
            values_.multiplyStrip(scores.readOnly(), rows, values, strip,
                                  result.from(row, strip * stripWidth), {}, false);
    }
}

void Attention::operator()(const Operands& operands, float* scratch) const {
    forEachTask(heads_ * parts_, processor_.threads, [&](Size task, int thread) {
        const Size part = task % parts_;
        attend(operands, task / parts_, startOfPart(part, parts_, sizes_.queries),
               startOfPart(part + 1, parts_, sizes_.queries), scratch + thread * threadSize());
    });
}

} // namespace ty::kernels
