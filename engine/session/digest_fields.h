#pragma once

#include "engine/profile/tensor_digest.h"
#include "engine/session/message_fields.h"

namespace ty {

auto fieldsOf(Is<TensorStatistics> auto& m) {
    return std::tie(m.count, m.zeros, m.nans, m.infinities, m.min, m.max, m.mean, m.deviation, m.largestAt);
}
auto fieldsOf(Is<DigestWindow> auto& m) { return std::tie(m.firstMap, m.firstRow, m.firstColumn, m.leaf); }
auto fieldsOf(Is<TensorDigest> auto& m) {
    return std::tie(m.extents, m.statistics, m.histogram, m.window, m.maps, m.page, m.tableType, m.leafPath,
                    m.leafCount);
}

} // namespace ty
