#pragma once

#include "engine/passes/resize/baked_sizes.h"
#include "engine/runtime/program.h"

namespace ty {

/// As followInputSizes(). Where a fixed batch changes, it also runs a few samples at the old size and at the
/// new, and keeps only constants under which each sample gets the same answer. Throws Error if it finds
/// none. `batch` has values for the Inputs at their new size; if it is empty, they are seeded.
std::vector<BakedSize> resizeInputs(const Graph& before, Graph& after, const InputValues& batch = {});

} // namespace ty
