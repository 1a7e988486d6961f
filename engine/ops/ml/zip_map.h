#pragma once

#include "engine/ir/foreign_domains.h"
#include "engine/ir/graph.h"

namespace ty::ops {

/// In ONNX it gives a map from each class's label to its score, for each sample. Here the scores stay a
/// matrix, whose columns the keys name.
inline constexpr OperatorName zipMap{mlDomain, "ZipMap"};

Texts keysOfZipMap(const Node& node);

} // namespace ty::ops
