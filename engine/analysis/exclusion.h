#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// Whether one run can satisfy both guards, as far as the wiring tells. It follows Not, And and Or, and
/// comparisons of one value with constants or with another. Where a Merge or a module's port hides the
/// reason for a guard, it says no rather than guess.
bool canCoincide(const Graph& graph, const Analysis& analysis, const Guard& a, const Guard& b);

} // namespace ty
