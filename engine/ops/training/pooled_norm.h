#pragma once

#include "engine/ir/operator.h"

namespace ty::own {

/// A BatchStatisticsNorm of f32 pictures, and the max pool after it. Its windows of `height` × `width` follow
/// each other without gaps or padding.
inline constexpr OperatorName pooledNorm{ownDomain, "PooledNorm"};

} // namespace ty::own

namespace ty::ops {

/// `norm` is the definition of BatchStatisticsNorm.
Operator pooledNormOf(const Operator& norm);

} // namespace ty::ops
