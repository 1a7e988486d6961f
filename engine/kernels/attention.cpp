#include "engine/kernels/attention.h"

#include <cmath>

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

/// Scales the packed keys in place of the scores, which are more. Returns the post-ops that are left.
std::span<const BatchedPostOp> Attention::foldScales(const Operands& operands, Size head, float* keys) const {
    std::span<const BatchedPostOp> rest = operands.beforeSoftmax;
    for (; !rest.empty(); rest = rest.subspan(1)) {
        const PostOp postOp = rest.front().at(head, sizes_.heads);
        if ((postOp.operation != Operation::Multiply && postOp.operation != Operation::Divide) ||
            postOp.operand.rowStride != 0 || postOp.operand.columnStride != 0)
            break;
        processor_.table->apply(postOp, {keys}, {keys}, 1, keys_.size());
    }
    return rest;
}

/// Turns the scores into shares, apart from a factor for each row. That is left for the narrower result.
void Attention::normalise(const Operands& operands, Size head, Size row, Size rows, Rows<float> scores,
                          float* factors) const {
    const KernelTable& table = *processor_.table;
    const std::vector<BatchedPostOp>& after = operands.afterSoftmax;
    if (after.size() > 1 || (after.size() == 1 && after[0].postOp.operation != Operation::NanToZero)) {
        table.softmax(scores.readOnly(), scores, rows, sizes_.keys);
        for (const BatchedPostOp& postOp : after)
            table.apply(postOp.at(head, sizes_.heads).from(row, 0), scores.readOnly(), scores, rows,
                        sizes_.keys);
        std::fill_n(factors, rows, 1.0F);
        return;
    }
    table.exponentiate(scores.readOnly(), scores, rows, sizes_.keys, factors);
    // One NaN makes all shares of its row NaN.
    for (Size at = 0; !after.empty() && at < rows; ++at) {
        if (std::isnan(factors[at])) {
            std::fill_n(scores.at(at), sizes_.keys, 0.0F);
            factors[at] = 1;
        }
    }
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
    std::span<const BatchedPostOp> before = operands.beforeSoftmax;
    if (!readsInPlace) {
        keys_.pack(givenKeys, keys, 1);
        values_.pack(givenValues, values, 1);
        before = foldScales(operands, head, keys);
    }
    const Strided queries = operands.queries.at(head, outer);
    const Rows<float> result = operands.result.from(0, offsetOf(head, outer, operands.resultOuter));

    Epilogue mask;
    if (!readsInPlace && !before.empty() && before.front().postOp.operation == Operation::Add &&
        before.front().postOp.operand.columnStride == 1) {
        const Strided addend = before.front().at(head, outer).operand;
        mask.residual = {addend.data, addend.rowStride};
        before = before.subspan(1);
    }

    const KernelTable& table = *processor_.table;
    for (Size row = first; row < end; row += rowsAtOnce) {
        const Size rows = std::min(end - row, rowsAtOnce);
        if (readsInPlace)
            table.dotRows(queries.data, givenKeys.data, sizes_.keys, sizes_.depth, scores.at(0));
        else
            keys_.multiply({queries.data + row * queries.rowStride, queries.rowStride}, rows, keys, scores,
                           mask.from(row, 0));
        for (const BatchedPostOp& postOp : before)
            table.apply(postOp.at(head, outer).from(row, 0), scores.readOnly(), scores, rows, sizes_.keys);
        std::array<float, rowsAtOnce> factors{};
        normalise(operands, head, row, rows, scores, factors.data());
        if (readsInPlace)
            table.weighRows(scores.at(0), givenValues.data, sizes_.keys, sizes_.valueWidth, result.at(0));
        else
            values_.multiply(scores.readOnly(), rows, values, result.from(row), {});
        table.apply({.operation = Operation::Multiply, .operand = {factors.data(), 1, 0}},
                    result.from(row).readOnly(), result.from(row), rows, sizes_.valueWidth);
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
