#pragma once

#include "engine/debug/stepping.h"
#include "engine/debug/unfused_runs.h"

namespace ty {

/// Returns the first breakpoint that the sample's run hits after `search.after`. A NaN or an infinity
/// triggers only at the node that produced it, not at nodes that pass it on. Gradients are checked too if
/// `timesBackward`. Throws Error.
std::optional<BreakpointHit> findBreakpoint(UnfusedRuns& unfused, Session& timed,
                                            const BreakpointSearch& search, bool timesBackward);

} // namespace ty
