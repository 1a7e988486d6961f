#pragma once

#include "engine/profile/tensor_digest.h"
#include "engine/session/message_fields.h"

namespace ty {

auto fieldsOf(Is<TensorStatistics> auto& m) {
    return std::tie(m.count, m.zeros, m.nans, m.infinities, m.min, m.max, m.mean, m.deviation, m.largestAt,
                    m.smallestAt, m.firstNanAt, m.firstInfinityAt);
}
auto fieldsOf(Is<Bins> auto& m) { return std::tie(m.counts, m.low, m.high, m.holdIntegers); }
auto fieldsOf(Is<CellRange> auto& m) { return std::tie(m.firstRow, m.firstColumn, m.rows, m.columns); }
auto fieldsOf(Is<PlaneAxis> auto& m) { return std::tie(m.size, m.stride, m.block, m.firstCell, m.cellCount); }
auto fieldsOf(Is<PlaneWindow> auto& m) { return std::tie(m.starts, m.rows, m.columns, m.keepsPeaks); }
auto fieldsOf(Is<Planes> auto& m) { return std::tie(m.window, m.values, m.indices); }
auto fieldsOf(Is<ScoreRow> auto& m) { return std::tie(m.start, m.count); }
auto fieldsOf(Is<Ranking> auto& m) { return std::tie(m.row, m.classes, m.scores, m.areProbabilities); }
auto fieldsOf(Is<DigestWindow> auto& m) { return std::tie(m.page, m.planes, m.ranked, m.leaf); }
auto fieldsOf(Is<TensorDigest> auto& m) {
    return std::tie(m.extents, m.statistics, m.histogram, m.page, m.pageRange, m.planes, m.ranking,
                    m.tableType, m.leafPath, m.leaf, m.leafCount);
}

} // namespace ty
