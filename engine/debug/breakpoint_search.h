#pragma once

#include "engine/debug/stepping.h"
#include "engine/debug/unfused_runs.h"

namespace ty {

/// The first break that the sample's run meets after `search.after`. A NaN or an infinity breaks only at a
/// node that made it, not at those that pass it on. Deltas are looked at too if `timesBackward`. Throws
/// Error.
std::optional<BreakpointHit> findBreakpoint(UnfusedRuns& unfused, Session& timed,
                                            const BreakpointSearch& search, bool timesBackward);

} // namespace ty
