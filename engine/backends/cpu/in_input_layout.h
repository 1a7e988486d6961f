#pragma once

#include "engine/runtime/plan_builder.h"

namespace ty::cpu {

/// Runs an elementwise portable kernel directly in its input's layout, which saves two reorders. This applies
/// to casts, quantisers, and activations that have no vector code. Returns false for other nodes.
bool lowerInInputLayout(const NodeContext& context, PlanBuilder& builder);

} // namespace ty::cpu
