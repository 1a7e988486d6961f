#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// A graph at the old and at the new size of its Inputs, in the form in which sizes are traced. Only fixed
/// sizes can be baked in, so an axis that was open has the same fixed size in both, and all shapes can be
/// inferred. Inputs' defaults are bound to their readers.
struct TrialGraphs {
    Graph before;
    Graph after;
    bool areAsGiven = true; ///< Whether neither graph had to be changed.
};

/// Empty if no fixed size differs.
std::optional<TrialGraphs> trialGraphsOf(const Graph& before, const Graph& after);

} // namespace ty
