#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// Whether one run can satisfy both guards, as far as the wiring shows. It follows Not, And and Or, and
/// comparisons of a value with a constant or another value. It returns false where it cannot trace a
/// predicate, as through a Merge or a module's port.
bool canCoincide(const Graph& graph, const Analysis& analysis, const Guard& a, const Guard& b);

} // namespace ty
