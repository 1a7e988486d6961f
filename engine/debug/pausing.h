#pragma once

#include "engine/debug/capture.h"
#include "engine/debug/run_progress.h"
#include "engine/debug/unfused_runs.h"

namespace ty {

struct PausedRun {
    Pause pause;
    RunProgress progress;
    std::vector<Branch> branches; ///< Those taken so far.
};

/// Runs the request's sample as far as `stepping` asks, or as far as it goes. Without a timed session, as
/// after an error, it goes by nodes. The backward pass differentiates what a watched gradient does, if any.
PausedRun runToPause(UnfusedRuns& unfused, Session* timed, const CaptureRequest& request,
                     const StepRequest& stepping);

} // namespace ty
