#pragma once

#include "engine/runtime/plan_builder.h"

namespace ty::cpu {

/// Lowers a MatMul or a Gemm, or a gradient of one, on oneDNN's plain product. Before AVX2, a oneDNN that
/// runs on our threads has no primitive for them.
bool lowerOnSgemm(const NodeContext& context, PlanBuilder& builder);

} // namespace ty::cpu
